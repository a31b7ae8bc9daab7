from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja.pagination import LimitOffsetPagination

MOST_COUNTED = 1000


class Pagination(LimitOffsetPagination):
    """Counts only so far ahead, so that the first page of a long list costs no more."""

    def paginate_queryset(
        self,
        queryset: QuerySet[Any],
        pagination: LimitOffsetPagination.Input,
        request: HttpRequest,
        **params: Any,
    ) -> Any:
        offset, limit = pagination.offset, pagination.limit
        items = list(queryset[offset : offset + limit])
        if len(items) < limit and (items or not offset):
            return {"items": items, "count": offset + len(items)}
        return {"items": items, "count": queryset[: offset + MOST_COUNTED].count()}
