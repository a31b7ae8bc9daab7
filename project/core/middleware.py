from collections.abc import Callable
from functools import partial

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def as_middleware(
    around: Callable[[Handler, HttpRequest], HttpResponse],
) -> Callable[[Handler], Handler]:
    return lambda get_response: partial(around, get_response)
