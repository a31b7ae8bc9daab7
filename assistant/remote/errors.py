"""How a listing or a call can end without an answer."""


class UnreachableError(Exception):
    """No call was sent. The message is for admins, and holds no secret."""


class UnansweredError(Exception):
    """The call was sent, and may have been carried out."""
