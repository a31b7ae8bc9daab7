"""What the model has written so far: stored for a reload, and pushed to open pages."""

import logging
import threading
import time
from collections.abc import Mapping
from typing import Self

from django.db import DatabaseError, connections
from django.db.models import IntegerField, TextField
from django.db.models.functions import Concat, Substr

from assistant.models import Conversation
from project.core.database import release_connection
from project.core.statements import Slot
from project.core.text import storable
from project.runtime import leases, live
from project.web import markdown

logger = logging.getLogger(__name__)

EXTENDED = Concat(
    Substr("draft", 1, Slot(2, IntegerField())), Slot(3, TextField()), output_field=TextField()
)
SHOW_SECONDS = 0.1
# How long a worker may take to notice Stop while the model shows no text.
SILENCE_SECONDS = 1
# Each new character pays for rendering this many again.
RENDERS_PER_CHARACTER = 16


class Changes:
    """Turns a growing text into events whose total size is in proportion to it.

    Each takes a page from `at` characters to `end`. Its `html` replaces what had not settled.
    Where that has grown too long to render every time, its `text` is just added.
    """

    def __init__(self) -> None:
        self.length = self.credit = 0
        self.unsettled = ""

    def add(self, text: str) -> Mapping[str, str | int]:
        span = {"at": self.length, "end": self.length + len(text)}
        self.length += len(text)
        self.credit += RENDERS_PER_CHARACTER * len(text)
        self.unsettled = rest = self.unsettled + text
        settles = markdown.settled(rest) if "\n\n" in text else 0
        if len(rest) > self.credit and not settles:
            return {**span, "text": text}
        self.unsettled = rest[settles:]
        self.credit -= len(rest)
        return {**span, "html": markdown.render_draft(rest)}


class Draft:
    """Shows `text` from a thread of its own, so that a model that stalls leaves none unshown."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.text = ""
        # Set once the user has pressed Stop, or another worker has taken over.
        self.unwanted = threading.Event()
        self._done = threading.Event()
        self._showing = threading.Lock()
        self._shown, self._changes = "", Changes()

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_showing, daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._done.set()
        if self._showing.locked():
            # It may be waiting for a connection, and every one may be held by a step like this.
            release_connection()
            with self._showing:
                pass

    def _keep_showing(self) -> None:
        shown_at = time.monotonic()
        while not self._done.wait(SHOW_SECONDS):
            # Markdown drops a last space, so that waits for the words after it.
            text = self.text.rstrip()
            if text == self._shown and time.monotonic() - shown_at < SILENCE_SECONDS:
                continue
            with self._showing:
                try:
                    if not self._done.is_set():
                        self._show(text)
                except leases.LeaseLostError:
                    self.unwanted.set()
                    return
                except DatabaseError as error:
                    logger.warning("A draft was not stored: %s", error)
                finally:
                    connections.close_all()
            shown_at = time.monotonic()

    def _show(self, text: str) -> None:
        """Stores first, so that a page that misses an event finds its words by refreshing."""
        kept = len(self._shown) if text.startswith(self._shown) else 0
        added = storable(text[kept:])
        leases.update(self.conversation, kept, added, draft=EXTENDED)
        if text == self._shown:
            return
        if not kept:
            self._changes = Changes()
        self._shown = text
        live.publish(
            live.user_topic(self.conversation.owner_id),
            "draft",
            id=str(self.conversation.pk),
            position=self.conversation.length,
            **self._changes.add(added),
        )
