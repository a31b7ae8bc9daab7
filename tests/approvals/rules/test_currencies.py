from decimal import Decimal

import pytest
from django.utils import timezone

from approvals.rules import routing
from assistant.tools import Arguments, Context, write_tool
from tests.support.driving import add_rule
from tests.support.tools import post_letter


class Payment(Arguments):
    amount: Decimal
    currency: str | None = None


@write_tool()
def pay(context: Context, arguments: Payment):
    """Pays."""


def routed(user, amount, currency, facts=None):
    route = routing.route(
        pay, user, {"amount": amount, "currency": currency}, facts or {}, timezone.now()
    )
    rules = [route.denied_by, route.automatic, route.requester, *(r for r, _match in route.asking)]
    return route.denied_by is not None, [rule.name for rule in rules if rule]


@pytest.mark.parametrize("outcome", ["automatic", "requester"])
def test_a_rule_lets_through_only_its_own_currency(customer, outcome):
    small = {"tool": "pay", "outcome": outcome}
    add_rule(("arguments.amount", "below", "50"), name="Dollars", **small)
    add_rule(("arguments.amount", "below", "5000"), name="Yen", currency="JPY", **small)

    assert routed(customer, "40", "usd") == (False, ["Dollars"])
    assert routed(customer, "40", "JPY") == (False, ["Yen"])
    assert routed(customer, "40", "KWD") == (False, [])
    assert routed(customer, "40", "USD", {"currency": "KWD"}) == (False, [])


def test_a_rule_that_asks_people_applies_to_any_amount_of_another_currency(customer):
    add_rule(("arguments.amount", "above", "50"), name="Two", tool="pay", quorum=2)

    assert routed(customer, "40", "USD") == (False, [])
    assert routed(customer, "40", "KWD") == (False, ["Two"])


def test_a_rule_that_denies_does_so_by_the_number_and_otherwise_asks(customer):
    add_rule(("arguments.amount", "above", "500"), name="No", tool="pay", outcome="deny")

    assert routed(customer, "600", "EUR") == (True, ["No"])
    assert routed(customer, "400", "KWD") == (False, ["No"])


def test_a_condition_on_the_currency_confines_a_rule_to_it(customer):
    tests = [("arguments.amount", "above", "500"), ("arguments.currency", "equals", "USD")]
    add_rule(*tests, tool="pay", outcome="deny")

    assert routed(customer, "12000", "JPY") == (False, [])


def test_a_call_that_leaves_its_currency_out_is_in_the_sites(customer):
    small = {"tool": "pay", "outcome": "automatic"}
    add_rule(("arguments.amount", "below", "50"), name="Dollars", **small)
    add_rule(("arguments.amount", "below", "5000"), name="Yen", currency="JPY", **small)

    assert routed(customer, "4999", None) == (False, [])
    assert routed(customer, "40", None) == (False, ["Dollars"])


def test_a_tool_without_currencies_keeps_its_rules_when_the_sites_changes(customer, settings):
    rule = add_rule(tool="post_letter", outcome="automatic")
    settings.SAYSO_CURRENCY = "EUR"

    assert routing.route(post_letter, customer, {"to": "a"}, {}, timezone.now()).automatic == rule


class Purchase(Arguments):
    amount: Decimal
    details: dict = {}


@write_tool()
def buy(context: Context, arguments: Purchase):
    """Buys."""


@pytest.mark.parametrize(
    ("details", "facts", "is_automatic"),
    [
        ({"price": {"currency": "kwd"}}, {}, False),
        ({"currency_code": "kwd"}, {}, False),
        ({"sourceCurrencies": ["usd", "kwd"]}, {}, False),
        ({"lines": [{"ccy": "usd"}, {"ccy": "btc"}]}, {}, False),
        ({"currencyId": 414}, {}, False),
        ({"currency": {"code": "kwd"}}, {}, False),
        ({"currency": {"id": 414}}, {}, False),
        ({"currency": {"code": "usd"}}, {}, True),
        ({"unit": "KWD"}, {}, False),
        ({"KWD": 40}, {}, False),
        ({}, {"account": {"currency": "KWD"}}, False),
        ({"currency": "KWD"}, {"currency": "USD"}, False),
        ({"price": {"currency": "usd"}, "currency_code": None}, {}, True),
        ({"concurrency": 2, "scope": "ALL", "name": "Bob", "show_currency": True}, {}, True),
        ({}, {"currency": "USD", "payment_currency": "EUR"}, True),
    ],
)
def test_a_currency_counts_wherever_the_call_names_it(customer, details, facts, is_automatic):
    add_rule(("arguments.amount", "below", "50"), tool="buy", outcome="automatic")
    arguments = {"amount": "40", "details": details}

    route = routing.route(buy, customer, arguments, facts, timezone.now())

    assert bool(route.automatic) == is_automatic


def test_only_a_fact_fills_in_a_currency_that_is_left_empty(customer):
    yen = add_rule(tool="pay", outcome="automatic", currency="JPY", name="Yen")

    def automatic(arguments, facts):
        return routing.route(pay, customer, arguments, facts, timezone.now()).automatic

    assert automatic({"currency": None}, {"currency": "JPY"}) == yen
    assert automatic({"lines": [{"currency": "JPY"}, {"currency": None}]}, {}) is None
    assert automatic({"note": "JPY"}, {}) is None
