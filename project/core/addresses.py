"""An international domain has two spellings: bücher.example, and xn--bcher-kva.example."""

import re
import unicodedata
from contextlib import suppress

import idna

_DOMAIN = re.compile(r"@[\w.-]+")
_ENCODED_LABEL = re.compile(r"(?<=[@.])xn--[a-z0-9-]{1,59}(?![\w-])", re.IGNORECASE)


def in_ascii(address: str) -> str:
    """As mail servers spell an address. What has no such spelling stays as it is."""
    mailbox, at, domain = address.rpartition("@")
    if at and not domain.isascii():
        # Python's own codec, which Django uses, turns straße.example into somebody else's domain.
        with suppress(UnicodeError):
            return f"{mailbox}@{idna.encode(unicodedata.normalize('NFC', domain.lower())).decode()}"
    return address


def in_unicode(text: str) -> str:
    """With every address in it as people spell it."""
    return _DOMAIN.sub(lambda domain: _ENCODED_LABEL.sub(_decoded, domain[0]), text)


def spellings(address: str) -> set[str]:
    """Each way in which this one mailbox may be stored."""
    address = address.lower()
    return {address, in_ascii(address), in_unicode(in_ascii(address))}


def same(one: str, other: str) -> bool:
    return in_ascii(one.lower()) == in_ascii(other.lower())


def in_both(address: str) -> str:
    """For whoever must tell an address from one that looks like it."""
    readable = in_unicode(address)
    return address if readable == address else f"{readable} ({address})"


def _decoded(label: re.Match[str]) -> str:
    with suppress(UnicodeError):
        if idna.encode(decoded := idna.decode(label[0])).decode() == label[0].lower():
            return decoded
    return label[0]
