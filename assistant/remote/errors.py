"""How a listing or a call can end without an answer."""

from assistant.remote.definitions import Listing


class UnreachableError(Exception):
    """No call was sent. The message is for admins, and holds no secret."""


class ChangedError(Exception):
    """No call was sent, because the server now describes the tool otherwise, or not at all."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing


class UnansweredError(Exception):
    """The call was sent, and may have been carried out."""
