"""Order and ticket ids in one spelling, however people type them."""

import re
import unicodedata

MAX_LENGTH = 64
# Ticket ids count on from here, as people expect of them.
TICKET_OFFSET = 1000

DASHES = r"[\s\u2010-\u2015\u2212-]+"


def tidy(text: str) -> str:
    """`ord-1042`, `#ORD-1042` and `ORD 1042` are all `ORD-1042`."""
    capitals = unicodedata.normalize("NFKC", text).upper()
    words = re.sub(DASHES, " ", unicodedata.normalize("NFC", capitals))
    return words.lstrip("# ").rstrip().replace(" ", "-")


def tidy_ticket(text: str) -> str:
    return re.sub(r"^(?:TCK-?)?(?=[0-9]+$)", "TCK-", tidy(text))


def ticket_id(pk: int) -> str:
    return f"TCK-{pk + TICKET_OFFSET}"


def ticket_pk(text: str) -> int | None:
    match = re.fullmatch(r"TCK-([0-9]{1,15})", tidy_ticket(text))
    return int(match[1]) - TICKET_OFFSET if match else None
