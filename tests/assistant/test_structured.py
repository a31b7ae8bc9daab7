"""Structured output, through the help desk's invoice reader."""

import json

import pytest

from assistant.models import Spend
from project.audit.models import Event
from tests.support.model_server import call, fail, say

TEXT = "Acme GmbH, 2026-03-04\nLamps 1.200,10\nShipping 0,20\nVAT 228,06\nTotal {total}"
INVOICE = {
    "supplier": "Acme GmbH",
    "date": "2026-03-04",
    "lines": [{"description": "Lamps", "amount": 1200.1}, {"description": "Post", "amount": 0.2}],
    "tax": 228.06,
    "lines_include_tax": False,
    "total": 1428.36,
}


def answer(**changes):
    return say(json.dumps(INVOICE | changes))


@pytest.fixture
def read(chat):
    def read(*replies, total="1.428,36"):
        chat.ask(
            "Check this.", call("read_pasted_invoice", text=TEXT.format(total=total)), *replies
        )
        return chat.calls[-1]

    return read


@pytest.mark.parametrize(
    "name", ["anthropic:claude-sonnet-5-6", "openai:gpt-6-sol", "openai-chat:m", "gemini:m"]
)
def test_each_provider_is_asked_for_the_shape_natively_and_given_no_tools(
    read, model, settings, name
):
    settings.SAYSO_MODEL = name
    result = read(answer()).result

    assert (result["supplier"], result["date"]) == ("Acme GmbH", "2026-03-04")
    assert (result["total"], result["sums_agree"]) == ("1428.36", True)
    assert set(model.requests[1].output_schema["properties"]) == set(INVOICE)
    assert model.requests[1].tools == []


@pytest.mark.parametrize(
    ("printed", "changes", "problem", "figures"),
    [
        ("1.482,36", {"total": 1482.36}, "do not add up", {"lines_and_tax": "1428.36"}),
        ("1.482,36", {}, "not in the text", {"not_in_the_text": ["1428.36"]}),
        ("", {"total": None}, "could not be checked", {}),
    ],
)
def test_sums_that_do_not_agree_are_reported(read, printed, changes, problem, figures):
    result = read(answer(**changes), total=printed).result
    assert not result["sums_agree"]
    assert problem in result["problems"][0]
    assert result | figures == result


def test_tax_that_the_lines_include_is_not_added_again(read):
    assert read(answer(lines_include_tax=True, total=1200.3), total="1 200,30").result["sums_agree"]


def test_lines_are_not_taken_to_include_tax_unless_the_sums_bear_it_out(read):
    right = read(answer(lines_include_tax=True)).result
    wrong = read(answer(lines_include_tax=True, total=1482.36), total="1.482,36").result

    assert (right["sums_agree"], right["lines_include_tax"]) == (True, False)
    assert (wrong["sums_agree"], wrong["lines_and_tax"]) == (False, "1428.36")


def test_summary_rows_that_were_read_as_lines_are_not_counted_twice(read):
    rows = {"Subtotal": 1200.3, "VAT 19%": 228.06, "Total": 1428.36}
    lines = [{"description": name, "amount": amount} for name, amount in rows.items()]
    result = read(answer(lines=[*INVOICE["lines"], *lines])).result
    assert [line["description"] for line in result["lines"]] == ["Lamps", "Post"]
    assert result["sums_agree"]


def test_an_invalid_object_is_sent_back_once_with_its_faults(read, model, each_provider):
    assert read(answer(date="March").thinking(), answer()).state == "succeeded"
    assert "date" in model.requests[2].history[-1][1]
    assert read(say("{"), say("{")).error["code"] == "unreadable"


@pytest.mark.parametrize(
    ("reply", "code"), [(answer().truncated(), "unreadable"), (fail(500), "model_error")]
)
def test_a_broken_reply_is_an_error_result(read, chat, reply, code):
    assert read(reply, say("Sorry.")).error["code"] == code
    assert chat.shown[-1] == "Sorry."


def test_the_request_is_charged_and_audited_with_its_call(read, settings):
    settings.SAYSO_MODEL = "anthropic:claude-sonnet-5-6"
    made = read(answer().using(100_000, 0))

    (event,) = Event.objects.filter(kind="model.requested", call_id=made.pk)
    details = json.loads(event.payload.text)
    assert details["input_tokens"] == 100_000
    assert float(Spend.objects.get().usd) > float(details["usd"]) > 0


def test_nothing_is_sent_once_the_days_budget_is_spent(read, model, settings):
    settings.SAYSO_MODEL, settings.SAYSO_USER_DAILY_USD = "anthropic:claude-sonnet-5-6", 1e-6
    assert read().error["code"] == "limit_reached"
    assert len(model.requests) == 1
