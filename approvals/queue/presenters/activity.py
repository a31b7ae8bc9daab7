"""What people have said and done about a request."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import prefetch_related_objects
from django.utils.translation import gettext as _

from approvals.models import ApprovalRequest
from project.accounts.models import User


@dataclass(frozen=True)
class Item:
    at: datetime
    person: User | None
    kind: str
    heading: str
    text: str


def prefetch(requests: Sequence[ApprovalRequest]) -> None:
    parts = ["questions__author", "revisions__author", "revisions__votes__voter"]
    prefetch_related_objects(requests, *parts)


def activity(request: ApprovalRequest, viewer: User) -> list[Item]:
    """Oldest first."""
    prefetch([request])
    items = []
    # A superuser can open their own request, and is then the user whom notes are kept from.
    if request.call.requester_id != viewer.pk:
        items += [
            Item(note.created_at, note.author, "note", note.get_kind_display(), note.text)
            for note in request.notes.all()
        ]
    for question in request.questions.all():
        heading = _("Question") if question.answered_at else _("Question, not answered")
        items.append(Item(question.created_at, question.author, "question", heading, question.text))
        if at := question.answered_at:
            items.append(Item(at, request.call.requester, "answer", _("Answer"), question.answer))
    for vote in (vote for revision in request.revisions.all() for vote in revision.votes.all()):
        heading = vote.get_decision_display()
        if vote.revision_id != request.revision_id:
            heading = _("Approved an earlier version, which no longer counts")
        items.append(Item(vote.created_at, vote.voter, "vote", heading, vote.reason))
    return sorted(items, key=lambda item: item.at)
