import shlex

from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja.security import HttpBearer

from project.accounts import second_factor
from project.accounts.models import ApiToken, Scope, User
from project.accounts.sso import lapse
from project.accounts.tokens import find_token
from project.core.errors import ForbiddenError, ScopeError, StaleSignInError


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
        if lapse.has_lapsed(found.user):
            raise StaleSignInError(
                _("This token's owner has not used single sign-on lately. Sign in again.")
            )
        if second_factor.bars_token(found.user, made_at=found.created_at):
            raise second_factor.SecondFactorError(
                _("This token's owner must have a second factor, and then make a new token.")
            )
        self._guard_the_vote(found)
        request.user = found.user
        return found.user

    def _guard_the_vote(self, token: ApiToken) -> None:
        user = token.user
        if self.scope == Scope.MCP and Scope.DECIDE in token.scopes and user.is_supervisor:
            message = _(
                "This token can decide requests, so no agent may hold it. "
                "Revoke it, and make one with: %(command)s"
            )
            command = shlex.join(["sayso", "token", user.username, "--scope", "mcp"])
            raise ForbiddenError(message % {"command": command})
