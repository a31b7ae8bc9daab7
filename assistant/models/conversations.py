from datetime import datetime

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from assistant.models.assistants import Assistant
from project.runtime.models import Leased


class Snapshot(models.Model):
    """A system prompt and a tool list, frozen, so that a deploy changes no running turn."""

    hash = models.CharField(max_length=64, primary_key=True)
    text = models.TextField()

    def __str__(self) -> str:
        return self.hash[:12]


class Conversation(Leased):
    class State(models.TextChoices):
        IDLE = "idle", _("Idle")
        WORKING = "working", _("Working")
        WAITING = "waiting", _("Waiting for a person")

    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        on_delete=models.CASCADE,
        related_name="conversations",
        db_index=False,
    )
    # None where no assistant had been defined when it began.
    assistant = models.ForeignKey(
        Assistant, on_delete=models.PROTECT, null=True, related_name="conversations"
    )
    title = models.CharField(_("title"), max_length=120, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    # When its owner last had it on screen.
    seen_at = models.DateTimeField(null=True, editable=False)
    # `updated_at` when its owner hid it, so their list leaves it out until there is news.
    hidden_at = models.DateTimeField(null=True, editable=False)
    # Its owner's word on whether their problem was solved, which a later message takes back.
    is_solved = models.BooleanField(null=True, editable=False)
    # Its owner is waiting for a person or talking to one, so supervisors may read it.
    is_handed_over = models.BooleanField(default=False, editable=False)
    # After that, they may read what came before this.
    handover_ended_at = models.DateTimeField(null=True, editable=False)
    # The number of entries in the transcript.
    length = models.PositiveIntegerField(default=0)
    # False only when no entry waits for its position, which saves looking.
    has_inbox = models.BooleanField(default=True, editable=False)

    # The turn: all that the model does in answer to one message.
    answer_owed = models.BooleanField(default=False)
    asked_at = models.DateTimeField(null=True)
    # When a backup of it was restored. Messages from before then lead to no outside write.
    restored_at = models.DateTimeField(null=True)
    steps = models.PositiveSmallIntegerField(default=0)
    worked_seconds = models.FloatField(default=0)
    # The position of the model's entry whose calls have no results in the transcript yet.
    open_step = models.PositiveIntegerField(null=True)
    # What the model has written so far.
    draft = models.TextField(blank=True)

    # The segment: a stretch over which what the model is sent only grows.
    model = models.CharField(max_length=300, blank=True)
    snapshot = models.ForeignKey(Snapshot, on_delete=models.PROTECT, null=True, db_index=False)
    # Earlier entries no longer fit the model's window.
    window_start = models.PositiveIntegerField(default=0)
    # Earlier entries are sent in neutral form, since their items belong to another segment.
    segment_start = models.PositiveIntegerField(default=0)
    # Updates, as JSON, that stand in for open actions from before the window.
    carried = models.TextField(default="[]")

    # Only on a copy made by `paging.as_of`.
    cut_at: datetime | None = None
    # Only on one that a worker has claimed: whether its assistant is still open to its owner.
    may_continue: bool

    class Meta:
        indexes = [
            models.Index(fields=["owner", "-updated_at"], name="conversations_by_owner"),
            models.Index(
                fields=["due_at"], condition=Q(due_at__isnull=False), name="conversations_due"
            ),
        ]

    def __str__(self) -> str:
        return self.title or str(_("New conversation"))

    @property
    def is_unread(self) -> bool:
        return self.seen_at is None or self.seen_at < self.updated_at

    @property
    def is_hidden(self) -> bool:
        return self.hidden_at == self.updated_at

    @property
    def model_name(self) -> str:
        """The model that its next turn goes to."""
        return self.assistant.model_name if self.assistant else settings.SAYSO_MODEL


class Entry(models.Model):
    """One item of a transcript. Once it has a position, only its rating changes."""

    class Kind(models.TextChoices):
        USER = "user"
        MODEL = "model"
        # One result for each call of the model's entry before it.
        RESULTS = "results"
        # An outcome that came after its step was closed.
        UPDATE = "update"
        # From the application to the user. The model never sees it.
        NOTICE = "notice"
        # Between the user and a person. The model never sees these either.
        STAFF = "staff"
        TO_STAFF = "to_staff"
        # Shows again how a write ended, where its card is no longer the last thing.
        OUTCOME = "outcome"

    # These are part of no turn, and so may enter the transcript at any moment.
    ASIDES = [Kind.STAFF, Kind.TO_STAFF, Kind.OUTCOME]

    class Notice(models.TextChoices):
        FAILED = "failed"
        LIMIT = "limit"
        STOPPED = "stopped"
        CUT_SHORT = "cut_short"
        DECLINED = "declined"
        REPEATED = "repeated"

    conversation = models.ForeignKey(
        Conversation, on_delete=models.CASCADE, related_name="entries", db_index=False
    )
    # None while it waits in the inbox for the next step boundary.
    position = models.PositiveIntegerField(null=True)
    kind = models.CharField(max_length=10, choices=Kind)
    notice = models.CharField(max_length=10, choices=Notice, blank=True)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        on_delete=models.SET_NULL,
        null=True,
        related_name="+",
        db_index=False,
    )
    text = models.TextField(blank=True)
    # Calls, results or an update in neutral form. JSON as text, since jsonb reorders keys.
    parts = models.TextField(default="[]")
    # The provider's own items, verbatim.
    items = models.TextField(blank=True)
    # The call of an outcome, of a supervisor's question, or of its answer.
    about = models.UUIDField(null=True)
    # So that a message without attachments costs no query for them.
    has_files = models.BooleanField(default=False)
    # The owner's rating of an answer.
    is_helpful = models.BooleanField(null=True)
    idempotency_key = models.CharField(max_length=255, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "entries"
        constraints = [
            models.UniqueConstraint(fields=["conversation", "position"], name="one_entry_a_place"),
            models.UniqueConstraint(
                fields=["conversation", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_message_a_key",
            ),
        ]
        indexes = [
            models.Index(
                fields=["author", "created_at"],
                condition=Q(author__isnull=False),
                name="entries_by_author",
            ),
            models.Index(
                fields=["is_helpful", "created_at"],
                condition=Q(is_helpful__isnull=False),
                name="rated_entries",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} entry {self.position}"

    @property
    def is_aside(self) -> bool:
        return self.kind in self.ASIDES

    @property
    def is_failure(self) -> bool:
        return self.notice in (self.Notice.FAILED, self.Notice.LIMIT)

    @property
    def offers_retry(self) -> bool:
        return self.is_failure or self.notice == self.Notice.STOPPED
