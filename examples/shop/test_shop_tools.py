from threading import Thread

import pytest
from shop_api import Shop
from shop_tools import create_order, search_products, shop

from assistant.testing import assert_well_defined, context_for, run


@pytest.fixture(autouse=True)
def server():
    with Shop() as server:
        Thread(target=server.serve_forever).start()
        shop.base_url = server.url
        yield server
        server.shutdown()


def test_the_tools_are_well_defined():
    assert_well_defined(search_products, create_order)


def test_a_search_finds_products():
    result = run(search_products, context_for("ann"), query="desk", category="lighting")
    assert [product["sku"] for product in result["products"]] == ["LMP-01"]


def test_a_retry_orders_once(server):
    call = context_for("ann")
    assert run(create_order, call, sku="LMP-01") == run(create_order, call, sku="LMP-01")
    assert [order["customer"] for order in server.orders.values()] == ["ann"]


def test_too_many_is_an_error_that_says_what_to_do():
    result = run(create_order, context_for("ann"), sku="LMP-02", quantity=3)
    assert result["error"]["message"] == "Only 1 left. Offer fewer, or search again."
