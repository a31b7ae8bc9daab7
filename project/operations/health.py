from django.conf import settings
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache

from project.core import disk
from project.runtime import broker
from project.web import failures


def health(request: HttpRequest) -> HttpResponse:
    return HttpResponse("ok", content_type="text/plain")


@never_cache
def readiness(request: HttpRequest) -> HttpResponse:
    """Ready means that requests can succeed, which they do without Redis."""
    parts = {"database": _database_answers()}
    if settings.REDIS_URL:
        parts["redis"] = broker.is_up()
    # A full disk may be why SQLite does not answer. PostgreSQL cannot be asked unless it does.
    if (parts["database"] or connection.vendor == "sqlite") and disk.is_full():
        return JsonResponse({**parts, "disk": False, "detail": failures.DISK_FULL}, status=503)
    return JsonResponse(parts, status=200 if parts["database"] else 503)


def _database_answers() -> bool:
    try:
        with connection.wrap_database_errors:
            if pool := getattr(connection, "pool", None):
                # A prober will not wait as long as the pool does.
                pool.check()
                pool.putconn(pool.getconn(timeout=2))
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
    except DatabaseError:
        return False
    return True
