import json
import logging

import pytest
from django.http import HttpResponse
from django.urls import path

from project import urls
from project.core import logs

SECRET = "hunter" + "2"


def failing_view(request, key):
    try:
        raise ValueError(f"The row holds {key}.")
    except ValueError as error:
        raise RuntimeError(request.GET["password"]) from error


urlpatterns = [
    *urls.urlpatterns,
    path("reset/<key>/", failing_view),
    path("fine/", lambda request: HttpResponse()),
]


@pytest.fixture
def logged(settings, client):
    settings.ROOT_URLCONF = __name__
    client.raise_request_exception = False
    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(handler.format(record))
    level = logs.logger.level
    logs.logger.setLevel(logging.INFO)
    logging.root.addHandler(handler)
    yield handler, lines
    logging.root.removeHandler(handler)
    logs.logger.setLevel(level)


@pytest.mark.django_db
@pytest.mark.parametrize("formatter", [logs.JsonFormatter, logs.PlainFormatter])
def test_a_failure_is_logged_by_route_and_type_with_none_of_its_data(client, logged, formatter):
    handler, lines = logged
    handler.setFormatter(formatter())
    response = client.get(f"/reset/{SECRET}/?password={SECRET}")

    failure, access = lines
    assert SECRET not in failure + access
    for fact in ["/reset/<key>/", "ValueError", "RuntimeError", "failing_view"]:
        assert fact in failure
    assert response[logs.HEADER] in failure
    assert response[logs.HEADER] in access


@pytest.mark.parametrize(("given", "is_kept"), [("from-the-proxy", True), ('a "b" c: d', False)])
def test_a_requests_own_id_is_used_only_if_it_is_plain(client, logged, given, is_kept):
    handler, lines = logged
    handler.setFormatter(logs.JsonFormatter())
    response = client.get("/fine/", headers={logs.HEADER: given})
    [line] = map(json.loads, lines)
    assert line["correlation_id"] == response[logs.HEADER]
    assert (line["correlation_id"] == given) is is_kept
