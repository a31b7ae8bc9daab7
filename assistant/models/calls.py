import json
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assistant.models.conversations import Conversation
from assistant.tools import audiences, registry
from assistant.tools.tool import Context, Effect, Json, Kind
from project.accounts.models import Tenant, User
from project.core.statements import prepared
from project.core.text import difference
from project.runtime.models import Leased


class State(models.TextChoices):
    PROPOSED = "proposed", _("Proposed")
    REFUSED = "refused", _("Refused")
    AWAITING_APPROVAL = "awaiting_approval", _("Awaiting approval")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")
    RUNNING = "running", _("Running")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Outcome unknown")


# For the loop, every other state is an ending.
UNFINISHED = [State.PROPOSED, State.AWAITING_APPROVAL, State.APPROVED, State.RUNNING]
# A write in one of these waits for people, or for a worker.
WAITING = [State.AWAITING_APPROVAL, State.APPROVED]
# A write in one of these may yet have an effect, or may have had one.
OPEN = [State.AWAITING_APPROVAL, State.APPROVED, State.RUNNING, State.UNKNOWN]


class ToolCall(Leased):
    """One use of a tool. Its state changes only through `assistant.calls.states.move`."""

    class Origin(models.TextChoices):
        CHAT = "chat", _("Chat")
        MCP = "mcp", _("MCP")

    requester = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        verbose_name=_("requester"),
        on_delete=models.CASCADE,
        related_name="calls",
        db_index=False,
    )
    # The requester's tenant when they asked.
    tenant = models.ForeignKey(
        Tenant,
        verbose_name=_("tenant"),
        on_delete=models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
    )
    origin = models.CharField(_("origin"), max_length=10, choices=Origin, default=Origin.CHAT)
    conversation = models.ForeignKey(
        Conversation, on_delete=models.CASCADE, null=True, related_name="calls", db_index=False
    )
    # The position of the model's entry that made the call, and the call's place in it.
    step = models.PositiveIntegerField(null=True)
    index = models.PositiveIntegerField(default=0)

    tool = models.CharField(_("tool"), max_length=64)
    # Blank where the tool is not known.
    kind = models.CharField(_("kind"), max_length=5, choices=Kind, blank=True)
    effect = models.CharField(max_length=10, choices=Effect, blank=True)
    state = models.CharField(_("state"), max_length=20, choices=State, default=State.PROPOSED)

    # Validated, as canonical JSON: before any edit, and as they will run. Blank if invalid.
    original_arguments_json = models.TextField(blank=True)
    arguments_json = models.TextField(blank=True)
    # Hashes of a write's tool with each of those, by which a repeat is found.
    original_fingerprint = models.CharField(max_length=64, blank=True)
    fingerprint = models.CharField(max_length=64, blank=True)
    # The values to mask in the audit record.
    sensitive = models.JSONField(default=list)
    result_json = models.TextField(blank=True)

    # Approved, but held back by the stop switch.
    held = models.BooleanField(default=False)
    retries = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    started_at = models.DateTimeField(null=True)
    # Committed just before an outside effect: from then on, it may have happened.
    began_at = models.DateTimeField(null=True)
    # Set once it has ended a second time, by being settled or corrected.
    first_ended_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(_("ended"), null=True)
    # When its attempt's late result overturned what a person had settled.
    corrected_at = models.DateTimeField(null=True)

    # Whether it is known to be its step's only call, which `states.lock` finds out.
    is_alone = False

    class Meta:
        verbose_name = _("call")
        verbose_name_plural = _("calls")
        constraints = [
            models.CheckConstraint(condition=Q(state__in=State.values), name="call_state_is_known"),
            models.CheckConstraint(
                condition=Q(state__in=UNFINISHED, result_json="")
                | (~Q(state__in=UNFINISHED) & ~Q(result_json="")),
                name="a_result_comes_with_the_ending",
            ),
            models.CheckConstraint(
                condition=~Q(state=State.UNKNOWN) | Q(began_at__isnull=False),
                name="unknown_only_once_begun",
            ),
            models.CheckConstraint(
                condition=Q(due_at=None)
                | Q(state__in=[State.APPROVED, State.RUNNING])
                | Q(state=State.PROPOSED, kind=Kind.READ),
                name="due_only_when_it_may_run",
            ),
            models.UniqueConstraint(
                fields=["conversation", "step", "index"], name="one_call_a_place"
            ),
            models.UniqueConstraint(
                fields=["requester", "fingerprint"],
                condition=Q(kind=Kind.WRITE, state__in=OPEN),
                name="one_open_write_of_a_kind",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="calls_due"),
            models.Index(fields=["requester", "ended_at"], name="calls_by_requester"),
            models.Index(fields=["created_at"], name="calls_by_age"),
            models.Index(fields=["state"], condition=Q(state=State.UNKNOWN), name="unknown_calls"),
            models.Index(
                fields=["corrected_at"],
                condition=Q(corrected_at__isnull=False),
                name="corrected_calls",
            ),
            models.Index(
                fields=["state", "tenant"], condition=Q(state__in=OPEN), name="open_calls"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tool} ({self.get_state_display()})"

    @staticmethod
    @prepared
    def of_step(conversation_id: Any, step: Any) -> "models.QuerySet[ToolCall]":
        return ToolCall.objects.filter(conversation=conversation_id, step=step).order_by("index")

    @property
    def arguments(self) -> Json:
        return dict(json.loads(self.arguments_json or "{}"))

    @property
    def sensitive_fields(self) -> list[str]:
        """The arguments that may hold a `sensitive` value: any of them, once the tool is gone."""
        if not self.sensitive:
            return []
        tool = registry.get(self.tool)
        return list(tool.sensitive if tool else self.arguments)

    @property
    def result(self) -> Any:
        return json.loads(self.result_json or "null")

    def result_for(self, viewer: User) -> Any:
        """Without the keys that are for somebody else."""
        # Whoever signed in and brought a visitor's conversation along is not its calls' requester.
        is_theirs = viewer.pk == self.requester_id or not (
            viewer.is_supervisor or viewer.reads_everything
        )
        if is_theirs and not viewer.is_auditor:
            return audiences.without(self.result, (audiences.FOR_STAFF,))
        hidden = () if viewer.reads_everything else (audiences.FOR_REQUESTER,)
        return audiences.without(self.result, hidden)

    @property
    def error(self) -> Json | None:
        """The code and message of any ending but success."""
        return self.result["error"] if self.has_ended and self.state != State.SUCCEEDED else None

    @property
    def outcome(self) -> str:
        """Its tool's own words for a write that succeeded, if it has any."""
        tool = registry.get(self.tool) if self.state == State.SUCCEEDED else None
        return str(tool.outcome(self.result)) if tool else ""

    @property
    def changes(self) -> Json:
        """What reviewers edited: each changed argument's `from` and `to`."""
        return difference(json.loads(self.original_arguments_json or "{}"), self.arguments)

    @property
    def has_ended(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def has_an_outcome(self) -> bool:
        return self.state in (State.SUCCEEDED, State.FAILED)

    @property
    def can_be_cancelled(self) -> bool:
        return self.state in WAITING and not self.began_at

    @property
    def same_customer(self) -> Q:
        """For the calls of its requester, and of their colleagues."""
        return Q(requester=self.requester_id) | (
            Q(tenant=self.tenant_id) if self.tenant_id else Q()
        )

    @property
    def context(self) -> Context:
        return Context(self.requester, self.pk, self.conversation_id)
