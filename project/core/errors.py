"""Why an action was refused. Pages and the API show the message and use the status."""

from django.utils.translation import gettext


class ActionError(Exception):
    status = 400
    code = "refused"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = str(message)


class ForbiddenError(ActionError):
    status = 403
    code = "forbidden"


class ScopeError(ForbiddenError):
    code = "insufficient_scope"


class StaleSignInError(ForbiddenError):
    """It is the actor's to do, once they have proved again who they are."""

    code = "fresh_sign_in_required"


class NotFoundError(ActionError):
    """It does not exist, or is not the actor's to see: the two read the same."""

    status = 404
    code = "not_found"


class ConflictError(ActionError):
    """The object has moved on since the actor saw it."""

    status = 409
    code = "conflict"


class InvalidError(ActionError):
    status = 422
    code = "invalid"

    def __init__(self, message: str, *, fields: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.fields = fields or {}


class LimitError(ActionError):
    status = 429
    code = "limit_reached"

    def __init__(self, message: str, *, retry_after: int | None = None, **values: object) -> None:
        """`message` is in English, as the audit record keeps it. The actor gets a translation."""
        super().__init__(gettext(message) % values)
        self.template, self.limit = message, message % values
        self.retry_after = retry_after
