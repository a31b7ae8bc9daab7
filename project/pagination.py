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
        nearby = queryset[: pagination.offset + MOST_COUNTED]
        return super().paginate_queryset(nearby, pagination, request, **params)
