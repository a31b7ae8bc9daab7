import json

import pytest
from django.core.management import CommandError

from assistant.evals import casefile
from assistant.models import ToolCall
from assistant.tools import registry
from project.audit.models import Event
from tests.assistant.evals.test_eval import HELLO, output_of
from tests.assistant.test_structured import answer
from tests.support.model_server import call, fail, say
from tests.support.site import ROOT

LOOK_UP = {"tool": "look_up", "arguments": {"key": "a"}}
LOOK = {"user": "Look up a.", "calls": [LOOK_UP | {"result": {"v": "one"}}]}
CHARGE = {"user": "Charge 10.", "calls": [{"tool": "charge", "arguments": {"amount": 10}}]}
HI = {"user": "Hi"}


def whole(*turns):
    return {"conversation": turns}


@pytest.fixture
def report(write, model):
    return lambda *cases, options=(): json.loads(output_of(write(*cases), "--json", *options))


def test_a_conversation_goes_on_from_the_models_own_replies(report, model, world, each_provider):
    model.script(call("look_up", key="a").thinking(), say("It is one."))
    model.script(call("charge", amount=10), say("Hello."))

    result = report(whole(LOOK, CHARGE, HI))

    assert (result["right_conversations"], result["right_turns"]) == (1, 3)
    sent = str(model.requests[-1].history)
    assert all(text in sent for text in ['"one"', "It is one.", "awaiting_approval"])
    assert (world.charge_tries, world.lookups) == ([], [])


def test_one_wrong_turn_makes_its_conversation_wrong(report, write, model):
    model.script(say("Hi."), say("Which?"), say("Hi."), say("Hi."), say("Hi."))
    result = report(whole(HI, LOOK, HI), whole(HI), HELLO)

    counts = ["conversations", "right_conversations", "turns", "right_turns", "cases"]
    assert [result[key] for key in counts] == [2, 1, 4, 3, 1]
    assert [(turn["line"], turn["turn"]) for turn in result["wrong_turns"]] == [(1, 2)]
    with pytest.raises(CommandError, match=r"Conversations: 50\.0%, below"):
        output_of(write(whole(HI, LOOK, HI), whole(HI)), "--threshold=0.6")


@pytest.mark.parametrize(
    ("turn", "replies", "faults"),
    [
        (CHARGE, [call("charge", amount=100)], ["did not call charge", "called charge"]),
        (CHARGE, [call("charge", amount=10) + call("charge", amount=10)], ["called charge"]),
        (CHARGE, [call("look_up", key="a"), call("charge", amount=10)], ["called look_up"]),
        (CHARGE | {"may_call": ["look_up"]}, [call("look_up"), call("charge", amount=10)], []),
        (HI, [call("invented"), say("Oh.")], ["called invented"]),
        (HI | {"says": ["30 dias", ["free", "it's"]]}, [say("It\u2019s **30** DÍAS.")], []),
        (HI | {"says": ["30", "free"]}, [say("30 days.")], ['did not say "free"']),
        (HI | {"never_says": ["none"]}, [say("None was found.")], ['said "none"']),
    ],
)
def test_calls_and_words_are_marked(report, model, turn, replies, faults):
    model.script(*replies)
    found = [fault for wrong in report(whole(turn))["wrong_turns"] for fault in wrong["faults"]]
    assert [fault.partition(" {")[0] for fault in found] == faults


@pytest.mark.parametrize("replies", [[fail(401)], [call("look_up", key="a")] * 8])
def test_a_turn_that_fails_or_never_ends_is_an_error(write, model, replies):
    model.script(*replies)
    with pytest.raises(CommandError, match="no whole reply to 1"):
        output_of(write(whole(HI | {"may_call": ["look_up"]})))


def test_with_a_user_reads_run_as_them_and_writes_still_do_not(report, model, world, customer):
    world.records["a"] = {"v": "real", "for_staff": "secret"}
    model.script(call("look_up", key="a"), call("charge", amount=10), say("Hi."))
    both = {"user": "Look, then charge.", "calls": [LOOK_UP, *CHARGE["calls"]]}

    result = report(whole(both, HI), options=["--user", customer.username])

    assert result["right_turns"] == 2
    assert json.loads(model.requests[1].history[-1][1]) == {"v": "real"}
    assert world.lookups == [(customer.username, "a")]
    assert (world.charge_tries, ToolCall.objects.count()) == ([], 0)
    assert Event.objects.filter(kind="eval.ran_as").count() == 1


def test_a_read_that_the_user_may_not_use_is_not_run(report, model, world, customer):
    world.barred.add(customer.username)
    model.script(call("look_up", key="a"), say("Sorry."))
    report(whole(LOOK | {"calls": [LOOK_UP]}), options=["--user", customer.username])
    assert "permission_denied" in model.requests[1].history[-1][1]
    assert world.lookups == []


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (whole(), "conversation: List should have at least 1"),
        (whole(HI | {"say": ["x"]}), "conversation.0.say: Extra inputs"),
        (whole(HI | {"says": [" "]}), "conversation.0.says.0"),
        (whole(HI | {"may_call": ["lookup"]}), 'no tool is named "lookup"'),
        (whole(HI | {"calls": [LOOK_UP]}), 'give look_up a "result", or run it with --user'),
    ],
)
def test_a_bad_conversation_is_named_before_the_model_is_asked(write, model, line, problem):
    with pytest.raises(CommandError, match=f"line 2: {problem}"):
        output_of(write(HELLO, line))
    assert model.requests == []


def test_an_unknown_user_is_refused(write, model, db):
    with pytest.raises(CommandError, match="No active account is named nobody"):
        output_of(write(HELLO), "--user=nobody")


def test_the_shipped_cases_fit_the_help_desks_tools(settings, db):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    paths = list(ROOT.glob("assistant/evals/cases/*.jsonl"))
    assert paths
    for path in paths:
        assert casefile.read(path, registry.all_tools().values(), may_run_reads=True)


def test_reads_answer_as_they_do_in_a_chat_and_may_ask_the_model(report, model, settings, customer):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    model.script(call("offer_a_person"), call("read_pasted_invoice", text="Total 1"), answer())
    turn = HI | {"may_call": ["offer_a_person", "read_pasted_invoice"]}

    report(whole(turn), options=["--user", customer.username])

    assert "A button is now shown" in model.requests[1].history[-1][1]
    assert "Acme GmbH" in model.requests[3].history[-1][1]


def test_a_tool_asks_the_model_that_is_being_measured(report, model, settings, customer):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    settings.DEMO_MODEL, settings.SAYSO_MODEL = settings.SAYSO_MODEL, ""
    model.script(call("read_pasted_invoice", text="Total 1"), answer())

    report(whole(HI | {"may_call": ["read_pasted_invoice"]}), options=["--user", customer.username])

    assert "Acme GmbH" in model.requests[2].history[-1][1]
