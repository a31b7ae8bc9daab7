"""Asking servers for their tools, in the background: no page and no turn waits for this."""

import logging
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.db import connections
from django.db.models.functions import Now

from assistant.remote import review
from assistant.remote.errors import UnreachableError
from assistant.remote.models import Server
from assistant.remote.source import configured
from project.core.database import release_connection
from project.runtime import leases

logger = logging.getLogger(__name__)

THREADS = 4


def refresh_due() -> None:
    """Every worker runs this, and one of them wins each server that is due."""
    known = set(Server.objects.values_list("name", flat=True))
    for name in configured().keys() - known:
        Server.objects.get_or_create(name=name)
    due = Server.objects.filter(name__in=configured(), due_at__lte=Now())
    later = leases.after(settings.SAYSO_MCP_REFRESH_SECONDS)
    names = due.values_list("name", flat=True)
    refresh([name for name in names if due.filter(name=name).update(due_at=later)])


def refresh(names: list[str]) -> None:
    release_connection()
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(_refresh, names))


def _refresh(name: str) -> None:
    try:
        listing = configured()[name].list_tools(name)
    except UnreachableError as error:
        # Its tools stay as they were, so an outage changes no prompt and voids no request.
        logger.warning("The server %s gave no tools. %s", name, error)
        Server.objects.update_or_create(name=name, defaults={"problem": str(error)[:200]})
    else:
        review.take_listing(name, listing)
    finally:
        connections.close_all()
