"""Getting one reply from a model: streamed to the page, retried, timed and recorded."""

import logging
import random
import time
from contextlib import closing
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext_noop

from assistant.loop import budget, dates, snapshots, transcript
from assistant.loop.draft import Draft
from assistant.loop.history import History
from assistant.models import Conversation, Entry
from assistant.profiles import language_models
from assistant.providers import errors
from assistant.providers.base import (
    ContextOverflowError,
    ProviderError,
    ReplayRefusedError,
    Reply,
    Request,
    ToolChoice,
)
from project.core.changes import change
from project.core.database import release_connection
from project.core.errors import LimitError
from project.core.text import json_text
from project.runtime import leases

logger = logging.getLogger(__name__)

MAX_TRIES = 3
FIRST_BACKOFF_SECONDS = 0.5


class TurnLimitError(Exception):
    """The message tells the user which limit ended the turn."""


def is_last_step(conversation: Conversation) -> bool:
    return conversation.steps + 1 >= settings.SAYSO_MAX_STEPS


class Generation:
    """One step's model call, for a conversation whose lease we hold."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.history = History(conversation)
        self.prompt = snapshots.load(conversation.snapshot_id)
        self.system = self.prompt.system
        if self.prompt.is_dated:
            self.system = dates.with_date(self.system, conversation.created_at)
        self.draft = Draft(conversation)
        self.started = time.monotonic()
        self._unrecorded: tuple[budget.Meter, dict[str, Any]] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def reply(self) -> Reply:
        if not self.conversation.may_continue:
            raise TurnLimitError(gettext_noop("This assistant is no longer available to you."))
        # An assistant's own model was chosen on purpose, so no other stands in for it.
        assistant = self.conversation.assistant
        fallback = "" if assistant and assistant.model else settings.SAYSO_FALLBACK_MODEL
        # A turn that fell back stays there; the next one tries the main model again.
        if fallback and self.conversation.steps and self.conversation.model == fallback:
            return self._with_retries(fallback)
        try:
            return self._with_retries(self.conversation.model_name)
        except ProviderError:
            if not fallback:
                raise
            return self._with_retries(fallback)

    def record(self) -> None:
        """Charge and record the last request, in the caller's transaction, unless that is done."""
        if self._unrecorded:
            meter, outcome = self._unrecorded
            transcript.record_event(
                self.conversation, "model.requested", **meter.settle(), **outcome
            )
            transaction.on_commit(lambda: setattr(self, "_unrecorded", None))

    def record_apart(self) -> None:
        if self._unrecorded:
            with change():
                self.record()

    def _with_retries(self, model: str) -> Reply:
        prompt_bytes = len(self.system) + len(json_text(list(map(vars, self.prompt.tools))))
        self.history.fit(model, language_models.window_bytes(model) - prompt_bytes)
        failures = 0
        while True:
            try:
                return self._attempt(model)
            except ContextOverflowError:
                if not self.history.shrink():
                    raise
            except ReplayRefusedError:
                if self.conversation.segment_start == self.conversation.length:
                    raise
                self.history.start_segment()
            except ProviderError as error:
                failures += 1
                backoff = FIRST_BACKOFF_SECONDS * 2 ** (failures - 1) * random.uniform(1, 1.5)  # noqa: S311
                pause = max(error.retry_after or 0, backoff)
                if not error.retryable or failures == MAX_TRIES or pause >= self._time_left():
                    raise
                self._wait(pause)

    def _attempt(self, model: str) -> Reply:
        request = Request(
            system=self.system,
            tools=self.prompt.tools,
            turns=self.history.turns(
                dates.marks(self.conversation) if self.prompt.is_dated else {}
            ),
            choice=self._choice(),
            cache_key=self.conversation.pk.hex,
            timeout=min(Request.timeout, self._time_left()),
            on_activity=self._check_wanted,
        )
        meter = self._within_budget(model, request)
        started = time.monotonic()
        try:
            reply = self._stream(meter, request)
        except ProviderError as error:
            # A broken stream's text is not kept, so a retry cannot double it.
            self.draft.text = ""
            if not error.is_logged:
                logger.warning("A request to %s failed: %s", model, error)
            self._note(meter, started, error=error.detail or str(error))
            self.record_apart()
            raise
        except (leases.LeaseLostError, TurnLimitError):
            self._note(meter, started, error="Abandoned before it ended.")
            raise
        self._note(meter, started, stop=reply.stop)
        return reply

    def _within_budget(self, model: str, request: Request) -> budget.Meter:
        while True:
            try:
                return budget.Meter(self.conversation.owner, model, request)
            except budget.BudgetHeldError:
                self._wait(random.uniform(0.2, 1))  # noqa: S311
            except LimitError as error:
                raise TurnLimitError(error.limit) from None

    def _stream(self, meter: budget.Meter, request: Request) -> Reply:
        with closing(meter.stream(request)) as events:
            for event in events:
                if isinstance(event, Reply):
                    return event
                self.draft.text += event
                self._check_wanted()
        raise errors.cut_off()

    def _check_wanted(self) -> None:
        self._time_left()
        if self.draft.unwanted.is_set():
            raise leases.LeaseLostError

    def _choice(self) -> ToolChoice:
        if is_last_step(self.conversation):
            return replace(self.prompt.choice, mode="none", name="")
        return self.prompt.step_choice(is_first=self.history.rows[-1].kind == Entry.Kind.USER)

    def _wait(self, seconds: float) -> None:
        release_connection()
        self.draft.unwanted.wait(seconds)
        self._check_wanted()

    def _time_left(self) -> float:
        left: float = settings.SAYSO_TURN_SECONDS - self.conversation.worked_seconds - self.seconds
        if left <= 0:
            raise TurnLimitError(gettext_noop("The assistant took too long, so it was stopped."))
        return left

    def _note(self, meter: budget.Meter, started: float, **outcome: Any) -> None:
        asked = {"model": meter.model, "snapshot": self.conversation.snapshot_id}
        self._unrecorded = (
            meter,
            asked | outcome | {"seconds": round(time.monotonic() - started, 3)},
        )
