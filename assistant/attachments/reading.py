"""Having an upload decoded in a process of its own, where a hostile file can spoil nothing."""

import json
import logging
import subprocess
import sys
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Semaphore
from typing import Any
from weakref import WeakValueDictionary

from django.conf import settings
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from project.accounts.models import User
from project.core.errors import InvalidError, LimitError
from project.core.text import storable

logger = logging.getLogger(__name__)

PROGRAM = Path(__file__).with_name("decoding.py")
# By the clock, for a busy machine. The program limits its own use of the processor.
SECONDS, WAIT_SECONDS = 20, 10
REFUSALS = {
    "kind": _("“%(name)s” is not a photo or a PDF. Send JPEG, PNG, HEIC, WebP, AVIF, GIF or PDF."),
    "pixels": _("“%(name)s” is too large: a photo may have %(megapixels)s megapixels."),
    "pages": _("“%(name)s” is too long: a PDF may have %(pages)s pages."),
    "locked": _("“%(name)s” needs a password. Send a copy without one."),
    "broken": _("“%(name)s” could not be read. It may be damaged, or too complex."),
}

# Each person takes one place at most, so nobody can keep the others waiting. Anyone can be many
# visitors, so together they count as one.
_places = Semaphore(3)
_turns: WeakValueDictionary[int | None, Semaphore] = WeakValueDictionary()


def read(name: str, data: bytes, *, sender: User) -> dict[str, Any]:
    """The fields of an attachment that come from its content."""
    megapixels, pages = (
        settings.SAYSO_MAX_ATTACHMENT_MEGAPIXELS,
        settings.SAYSO_MAX_ATTACHMENT_PAGES,
    )
    turn = _turns.setdefault(None if sender.is_visitor else sender.pk, Semaphore())
    with _taking(turn), _taking(_places):
        found = _run(data, megapixels * 10**6, pages)
    if why := found.get("refused"):
        raise InvalidError(REFUSALS[why] % {"name": name, "megapixels": megapixels, "pages": pages})
    return {
        "media_type": found["media_type"],
        "content": b64decode(found.get("content", "")) or data,
        "scaled": b64decode(found.get("scaled", "")),
        "text": storable(found.get("text", "")),
        "pages": found.get("pages", 1),
    }


@contextmanager
def _taking(place: Semaphore) -> Iterator[None]:
    if not place.acquire(timeout=WAIT_SECONDS):
        message = gettext_noop("Too many files are being read just now. Try again shortly.")
        raise LimitError(message, retry_after=WAIT_SECONDS)
    try:
        yield
    finally:
        place.release()


def _run(data: bytes, *limits: int) -> Any:
    command = [sys.executable, "-P", str(PROGRAM), *map(str, limits)]
    try:
        # Without our environment, which holds secrets.
        done = subprocess.run(  # noqa: S603
            command, input=data, env={}, capture_output=True, timeout=SECONDS, check=True
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        logger.info("An upload could not be read: %s %r", error, (error.stderr or b"")[-200:])
        return {"refused": "broken"}
    return json.loads(done.stdout)
