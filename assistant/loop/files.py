"""The attachments of a window's messages, as a provider takes them."""

from collections import defaultdict

from django.db.models import Case, F, When
from django.db.models.functions import Length

from assistant.models import Attachment, Conversation
from assistant.providers.base import MOST_FILES, PDF, File

# More than any provider takes in one request.
MOST_BYTES = 32 * 2**20
SENT = Case(When(media_type=PDF, then=F("content")), default=F("scaled"))


def by_position(conversation: Conversation, positions: list[int]) -> dict[int, tuple[File, ...]]:
    """Only the newest come with their bytes, since no more can be sent in full."""
    rows = Attachment.objects.filter(
        entry__conversation=conversation, entry__position__in=positions
    ).order_by("-entry__position", "-created_at")
    listed = list(
        rows.defer("content", "scaled").annotate(length=Length(SENT), place=F("entry__position"))
    )
    room, whole = MOST_BYTES, []
    for file in listed[:MOST_FILES]:
        if (room := room - file.length) >= 0:
            whole.append(file.pk)
    data = dict(rows.filter(pk__in=whole).values_list("pk", SENT))
    found: dict[int, tuple[File, ...]] = defaultdict(tuple)
    for file in reversed(listed):
        sent = bytes(data.get(file.pk, b""))
        found[file.place] += (File(file.name, file.media_type, sent, file.text, file.pages),)
    return found
