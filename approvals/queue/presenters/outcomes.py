"""Telling a reviewer what their decision did."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from approvals.models import ApprovalRequest, WritePause
from approvals.queue.presenters.progress import Progress


@dataclass(frozen=True)
class Result:
    """One of several decisions that were made at once."""

    pk: str
    # None once the request is out of the reviewer's sight, or erased.
    progress: Progress | None
    refusal: str | None
    # It was refused for want of a fresh sign-in.
    is_unconfirmed: bool

    @property
    def went_well(self) -> bool:
        if self.refusal or not self.progress or self.progress.awaits_viewer:
            return False
        is_rejected = self.progress.request.state == ApprovalRequest.State.REJECTED
        return is_rejected or not self.progress.call.error

    @property
    def text(self) -> str:
        if self.refusal:
            return self.refusal
        if self.progress:
            return _outcome(self.progress)
        return _("This request is no longer routed to you.")


def after_decision(progress: Progress | None, *, was_edited: bool = False) -> str:
    """`progress` is None where an edit has taken the request out of the reviewer's sight."""
    if progress is None:
        return _("Your edit is saved. It now goes to another group for approval.")
    parts = {"action": progress.title, "name": progress.call.requester}
    subject = _("%(action)s for %(name)s:") % parts
    edit = _("Your edit is saved.") if was_edited else ""
    return " ".join(filter(None, [subject, edit, _outcome(progress)]))


def _outcome(progress: Progress) -> str:
    state = progress.request.state
    if state == ApprovalRequest.State.REJECTED:
        return _("Rejected. It will not be done.")
    if state == ApprovalRequest.State.APPROVED and progress.call.error:
        return _("Approved, but it did not succeed. %(reason)s") % {
            "reason": progress.call.error["message"]
        }
    if state == ApprovalRequest.State.APPROVED:
        is_held = not progress.call.started_at and WritePause.objects.exists()
        return _("Approved. It will run when writes resume.") if is_held else _("Approved.")
    if not progress.is_pending:
        return progress.account
    if progress.request.problem:
        return progress.request.why_unfit
    if not (progress.has_voted or progress.awaits_viewer):
        return _("Someone else must approve it now.")
    if progress.awaits_viewer:
        return _("It is not approved yet, because its facts have changed. Read it and decide.")
    missing = progress.furthest.missing if progress.furthest else 1
    return _("Your approval is counted. It needs %(count)s more.") % {"count": missing}
