import json
import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Q
from django.db.models.query_utils import DeferredAttribute
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from approvals.models.rules import Rule
from assistant.models import ToolCall
from assistant.tools.tool import Json, Tool

ANY_GROUP = 0


class ApprovalRequest(models.Model):
    """The question put to reviewers about one write. The call's lock covers it."""

    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        EXPIRED = "expired", _("Expired")
        CANCELLED = "cancelled", _("Cancelled")
        DENIED = "denied", _("Denied by a rule")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    call = models.OneToOneField(ToolCall, on_delete=models.CASCADE, related_name="request")
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.PENDING)
    # Empty only inside the transaction that makes the request.
    revision = models.ForeignKey("Revision", on_delete=models.SET_NULL, null=True, related_name="+")
    # The name of the rule that approved it, where no person did.
    approved_by_rule = models.CharField(max_length=120, blank=True)
    denied_by_rule = models.CharField(max_length=120, blank=True)
    # The name of the rule that leaves it to its requester, and what they confirmed.
    requester_rule = models.CharField(max_length=120, blank=True)
    confirmed_digest = models.CharField(max_length=64, blank=True)
    confirmed_at = models.DateTimeField(null=True)

    last_editor = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.SET_NULL, null=True, related_name="+"
    )
    # Once a rule has demanded it, it stays, or an edit could slip out from under that rule.
    edit_needs_another = models.BooleanField(default=False)

    # The latest reading of its facts: those outside the digest, and why it could not run.
    facts_read_at = models.DateTimeField(null=True)
    background = models.JSONField(default=dict)
    may_be_a_repeat = models.BooleanField(default=False)
    problem = models.TextField(blank=True)

    created_at = models.DateTimeField(_("created"), default=timezone.now)
    remind_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(_("expires"))
    # Added to its deadline, for time that it spent approved while writes were paused.
    extension = models.DurationField(default=timedelta)
    # When `approvals.requests.deadlines` should next look at it.
    due_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)
    # When staff took it off their follow-up list, after an expiry or an overturned settlement.
    followed_up_at = models.DateTimeField(null=True)
    # Only while it is pending: its tool and the groups that it may ask, as in "send_email 0 7".
    lane = models.TextField(null=True, editable=False)  # noqa: DJ001

    class Meta:
        verbose_name = _("request")
        verbose_name_plural = _("requests")
        indexes = [
            models.Index(fields=["state", "created_at"], name="requests_in_order"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="requests_due"),
            models.Index(fields=["created_at"], name="requests_by_age"),
            models.Index(fields=["closed_at"], name="requests_by_closing"),
            models.Index(
                fields=["state", "created_at"],
                condition=Q(state="expired", followed_up_at=None),
                name="requests_to_follow_up",
            ),
            models.Index(
                fields=["lane", "created_at"],
                condition=Q(lane__isnull=False),
                name="requests_by_lane",
            ),
        ]

    def __str__(self) -> str:
        return f"Request {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("approvals:request", args=[self.pk])

    @property
    def current(self) -> "Revision":
        if self.revision is None:
            raise Revision.DoesNotExist
        return self.revision

    @cached_property
    def required(self) -> list["Requirement"]:
        """Its requirements, read once. Whatever changes them keeps this list in step."""
        return list(self.requirements.all())

    @property
    def facts(self) -> Json:
        return self.current.facts | dict(self.background)

    @property
    def why_unfit(self) -> str:
        text = gettext("It cannot run as it stands. %(reason)s Edit it, or reject it.")
        return text % {"reason": self.problem}

    @property
    def is_pending(self) -> bool:
        return self.state == self.State.PENDING

    @property
    def awaits_requester(self) -> bool:
        return self.is_pending and bool(self.requester_rule)

    @property
    def barred_ids(self) -> set[int]:
        """Those whose approval does not count, whatever their groups."""
        editor_id = self.last_editor_id if self.edit_needs_another else None
        return {self.call.requester_id, editor_id or self.call.requester_id}

    @property
    def calls_for_following_up(self) -> bool:
        has_expired_on_staff = self.state == self.State.EXPIRED and not self.requester_rule
        return has_expired_on_staff or self.call.corrected_at is not None

    def needs_fresh_sign_in(self) -> bool:
        return any(requirement.needs_fresh_sign_in for requirement in self.required)


class CurrentLane(DeferredAttribute):
    """Works a request's lane out as it is read, so that every way of saving keeps it true."""

    def __get__(self, request: Any, cls: Any = None) -> Any:
        if request and not request.is_pending:
            return None
        if not (request and "required" in vars(request)):
            return super().__get__(request, cls)
        groups = {r.group_id or ANY_GROUP for r in request.required}
        groups |= {r.escalation_group_id for r in request.required if r.escalation_group_id}
        return " ".join([request.call.tool, *map(str, sorted(groups))])

    def __set__(self, request: ApprovalRequest, stored: str | None) -> None:
        vars(request)["lane"] = stored


ApprovalRequest.lane = CurrentLane(ApprovalRequest._meta.get_field("lane"))  # type: ignore[assignment]


class Revision(models.Model):
    """Exactly what reviewers are shown. It never changes: a change is a new revision."""

    class Cause(models.TextChoices):
        PROPOSED = "proposed", _("Proposed by the assistant")
        EDITED = "edited", _("Edited by a reviewer")
        CHANGED = "changed", _("The facts or the tool changed")
        UNFIT = "unfit", _("Returned, since it could not run as it stood")
        LATE_RESULT = "late", _("An earlier request like this one was done after all")

    request = models.ForeignKey(
        ApprovalRequest, on_delete=models.CASCADE, related_name="revisions", db_index=False
    )
    number = models.PositiveIntegerField()
    cause = models.CharField(max_length=10, choices=Cause)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        on_delete=models.SET_NULL,
        null=True,
        related_name="+",
        db_index=False,
    )
    # Canonical JSON, made by `approvals.requests.revisions.document`, and its SHA-256.
    document = models.TextField()
    digest = models.CharField(max_length=64)
    # For rules alone, so outside the digest.
    totals = models.JSONField(default=dict)
    # Where each value came from, as `provenance.Origin`s. None until it has been worked out.
    origins = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["request", "number"], name="one_revision_a_number")
        ]
        indexes = [models.Index(fields=["author"], condition=Q(author__isnull=False), name="edits")]

    def __str__(self) -> str:
        return f"Revision {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ValueError("A revision cannot be changed.")
        super().save(*args, **kwargs)

    @cached_property
    def content(self) -> Json:
        return dict(json.loads(self.document))

    @property
    def arguments(self) -> Json:
        return dict(self.content["arguments"])

    @property
    def facts(self) -> Json:
        return dict(self.content["facts"])

    @property
    def reference(self) -> Json:
        """How audit events name it."""
        return {"revision": self.number, "digest": self.digest}

    def was_made_for(self, tool: Tool) -> bool:
        """Whether the tool is still defined as it was then."""
        return bool(self.content["definition"] == tool.definition_hash)


class ParkedEdit(models.Model):
    """What a reviewer typed before being asked to sign in afresh. Erasure takes it along."""

    revision = models.ForeignKey(Revision, on_delete=models.CASCADE, related_name="parked_edits")
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.CASCADE, related_name="+"
    )
    arguments_json = models.TextField()

    def __str__(self) -> str:
        return f"Edit by {self.reviewer}"


class Requirement(models.Model):
    """A quorum that a request must reach, copied from its rule so that it cannot be loosened."""

    request = models.ForeignKey(
        ApprovalRequest, on_delete=models.CASCADE, related_name="requirements"
    )
    rule = models.ForeignKey(Rule, on_delete=models.SET_NULL, null=True, related_name="+")
    # Blank where no rule asked for people.
    rule_name = models.CharField(max_length=120, blank=True)
    # One that would have asked no staff, but for a warning, its cap or the like.
    lenient_rule = models.CharField(max_length=120, blank=True)
    # The rule could not be evaluated, so a person decides.
    is_uncertain = models.BooleanField(default=False)
    quorum = models.PositiveSmallIntegerField(default=1)
    needs_fresh_sign_in = models.BooleanField(default=False)
    # None means any supervisor.
    group = models.ForeignKey(Group, on_delete=models.PROTECT, null=True, related_name="+")
    escalation_group = models.ForeignKey(
        Group, on_delete=models.PROTECT, null=True, related_name="+"
    )
    escalate_at = models.DateTimeField(null=True)
    is_escalated = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(condition=Q(quorum__gte=1), name="requirement_needs_someone")
        ]

    def __str__(self) -> str:
        return f"{self.quorum} of {self.group or 'any supervisors'}"


class Vote(models.Model):
    class Decision(models.TextChoices):
        APPROVE = "approve", _("Approved")
        REJECT = "reject", _("Rejected")

    revision = models.ForeignKey(
        Revision, on_delete=models.CASCADE, related_name="votes", db_index=False
    )
    voter = models.ForeignKey(
        settings.AUTH_USER_MODEL, on_delete=models.SET_NULL, null=True, related_name="votes"
    )
    decision = models.CharField(max_length=10, choices=Decision)
    digest = models.CharField(max_length=64)
    reason = models.TextField(blank=True)
    had_fresh_sign_in = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["revision", "voter"], name="one_vote_a_person")
        ]

    def __str__(self) -> str:
        return f"{self.get_decision_display()} by {self.voter}"
