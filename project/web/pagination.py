from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field
from ninja.pagination import LimitOffsetPagination

MOST_COUNTED = 1000


class Pagination(LimitOffsetPagination):
    """Counts only so far ahead, so that the first page of a long list costs no more."""

    class Input(LimitOffsetPagination.Input):
        # A database counts in 64 bits.
        offset: int = Field(0, ge=0, le=10**18)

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
