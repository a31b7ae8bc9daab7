"""What the model has written so far: stored for a reload, and pushed to open pages."""

import logging
import threading
import time
from typing import Self

from django.db import DatabaseError, connections

from assistant.models import Conversation
from project.core.database import release_connection
from project.core.text import storable
from project.runtime import leases, live
from project.web import markdown

logger = logging.getLogger(__name__)

SHOW_SECONDS = 0.1
# How long a worker may take to notice Stop while the model shows no text.
SILENCE_SECONDS = 1


class Draft:
    """Shows `text` from a thread of its own, so that a model that stalls leaves none unshown."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.text = ""
        # Set once the user has pressed Stop, or another worker has taken over.
        self.unwanted = threading.Event()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep_showing, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._done.set()
        # The thread may be waiting for a connection, and every one may be held by a step like this.
        release_connection()
        self._thread.join()

    def _keep_showing(self) -> None:
        shown, shown_at = "", time.monotonic()
        while not self._done.wait(SHOW_SECONDS):
            text = self.text
            if text == shown and time.monotonic() - shown_at < SILENCE_SECONDS:
                continue
            try:
                leases.update(self.conversation, draft=storable(text))
            except leases.LeaseLostError:
                self.unwanted.set()
                return
            except DatabaseError as error:
                logger.warning("A draft was not stored: %s", error)
            finally:
                connections.close_all()
            if text != shown:
                self._publish(storable(text))
            shown, shown_at = text, time.monotonic()

    def _publish(self, text: str) -> None:
        topic = live.user_topic(self.conversation.owner_id)
        live.publish(topic, "draft", id=str(self.conversation.pk), html=markdown.render(text))
