from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja.security import HttpBearer

from project.accounts.models import Scope, User
from project.accounts.tokens import find_token
from project.errors import ScopeError


class BearerToken(HttpBearer):
    """Admits a live token that has the scope. With None for a scope, it admits no token."""

    def __init__(self, scope: Scope | None) -> None:
        super().__init__()
        self.scope = scope

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if not (found := find_token(token)):
            return None
        if self.scope is None:
            raise ScopeError(_("This route names no scope, so no token may use it."))
        if self.scope not in found.scopes:
            raise ScopeError(_("This token lacks the scope “%(scope)s”.") % {"scope": self.scope})
        request.user = found.user
        return found.user
