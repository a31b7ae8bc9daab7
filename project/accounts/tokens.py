import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from project.accounts.actors import acting
from project.accounts.models import ApiToken, Scope, User
from project.core.errors import InvalidError
from project.core.statements import prepared
from project.core.text import sha256

DEFAULT_DAYS = 90
MAX_DAYS = 365


@transaction.atomic
def create_token(
    user: User,
    *,
    actor: User | None,
    name: str = "",
    scopes: Iterable[str] = Scope,
    days: int = DEFAULT_DAYS,
) -> str:
    if not 0 < days <= MAX_DAYS:
        raise InvalidError(_("A token lasts from 1 to %(most)s days.") % {"most": MAX_DAYS})
    secret = f"sayso_{secrets.token_urlsafe(32)}"
    with acting(lambda: actor):
        user.tokens.create(
            # 256 random bits cannot be guessed, so a fast hash is enough.
            hash=sha256(secret),
            prefix=secret[:10],
            name=name[:80],
            scopes=sorted(set(scopes)),
            expires_at=timezone.now() + timedelta(days=days),
        )
    return secret


def find_token(secret: str) -> ApiToken | None:
    return _live_token.first(sha256(secret), timezone.now())


@prepared
def _live_token(digest: Any, now: Any) -> QuerySet[ApiToken]:
    live = ApiToken.objects.filter(user__is_active=True, expires_at__gt=now)
    return live.select_related("user").filter(hash=digest)


def useful_scopes(user: User) -> list[Scope]:
    """Those worth offering. A scope only narrows: it never lets anyone do more."""
    is_useful = {
        Scope.CHAT: True,
        Scope.MCP: not user.is_auditor,
        Scope.QUEUE: user.is_supervisor or user.reads_everything,
        Scope.DECIDE: user.is_supervisor,
        Scope.AUDIT: user.reads_everything,
        Scope.ORDERS: "orders" in settings.SAYSO_HELPDESK and user.may("helpdesk.import_records"),
        Scope.REFUNDS: "refunds" in settings.SAYSO_HELPDESK
        and (user.is_supervisor or user.reads_everything),
        Scope.TICKETS: "tickets" in settings.SAYSO_HELPDESK,
    }
    return [scope for scope in Scope if is_useful[scope]]
