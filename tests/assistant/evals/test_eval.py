import io
import json

import pytest
from django.core.management import CommandError, call_command

from assistant.models import ToolCall
from project.audit.models import Event
from tests.support.driving import approve, reject
from tests.support.model_server import call, fail, say
from tests.support.site import ROOT, Site

LOOK = {"message": "Look up a.", "tool": "look_up", "arguments": {"key": "a"}}
HELLO = {"message": "Hello", "tool": None, "arguments": {}}
CHARGE = {"message": "Charge 10.", "tool": "charge", "arguments": {"amount": 10}}
LOOKED = [
    {"user": "Look up a."},
    {"tool": "look_up", "arguments": {"key": "a"}, "result": {"v": 1}},
]


def output_of(*arguments):
    call_command("eval", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


@pytest.fixture
def report(write, model):
    return lambda *cases: json.loads(output_of(write(*cases), "--json"))


def test_it_counts_right_tools_right_arguments_and_rightly_no_call(report, model, each_provider):
    model.script(call("look_up", key="a"), call("look_up", key="b"), say("Which?"))
    model.script(say("Hi."), call("charge", amount=1))

    result = report(LOOK, LOOK, LOOK, HELLO, HELLO)

    assert (result["cases"], result["right_tool"]) == (5, 3)
    assert (result["call_cases"], result["right_arguments"]) == (3, 1)
    assert (result["no_call_cases"], result["rightly_no_call"]) == (2, 1)
    assert result["confusion"] == {
        "(no call)": {"(no call)": 1, "charge": 1},
        "look_up": {"look_up": 2, "(no call)": 1},
    }
    assert [miss["line"] for miss in result["misses"]] == [2, 3, 5]
    assert (result["input_tokens"], result["output_tokens"]) == (500, 100)


def test_the_cost_is_given_only_where_the_price_is_known(report, settings):
    assert report(HELLO)["usd"] is None
    settings.SAYSO_MODEL = "anthropic:claude-sonnet-5-6"
    assert report(HELLO)["usd"] > 0


def test_it_sends_the_chats_prompt_and_tools_and_runs_nothing(report, chat, model, world, smtp):
    chat.ask("Charge 10.", say("No."))
    model.script(call("charge", amount=10), call("look_up", key="a"))

    assert report(CHARGE, LOOK)["right_arguments"] == 2

    in_chat, in_eval, _ = (seen.body for seen in model.requests)
    assert (in_eval["messages"], in_eval["tools"]) == (in_chat["messages"], in_chat["tools"])
    assert (world.charge_tries, world.lookups, ToolCall.objects.count()) == ([], [], 0)


def test_a_write_beside_the_right_read_is_a_wrong_choice(report, model):
    model.script(call("look_up", key="a") + call("charge", amount=500))
    assert report(LOOK)["confusion"] == {"look_up": {"charge + look_up": 1}}


@pytest.mark.parametrize(
    ("case", "reply", "right"),
    [
        (CHARGE, call("charge", amount="10.00"), 1),
        (CHARGE, call("charge", amount=100), 0),
        (CHARGE, call("charge", amount=10, extra=1), 0),
        (LOOK | {"arguments": {"key": "007"}}, call("look_up", key="7"), 0),
        (LOOK | {"arguments": {}}, call("look_up", key="anything"), 1),
        (LOOK | {"arguments": {}}, call("look_up"), 0),
        (LOOK | {"arguments": {"key": "e\u0301"}}, call("look_up", key="\u00e9"), 1),
    ],
)
def test_arguments_are_right_when_valid_and_equal_in_value(report, model, case, reply, right):
    model.script(reply)
    assert report(case)["right_arguments"] == right


def test_a_history_is_sent_before_the_message_or_in_place_of_one(report, model, each_provider):
    answered = [*LOOKED, {"assistant": "It is 1."}]
    report(HELLO | {"history": answered}, HELLO | {"message": None, "history": LOOKED})

    first, second = ([item[0] for item in seen.history] for seen in model.requests)
    assert first == ["user", "call", "result", "assistant", "user"]
    assert second == ["user", "call", "result"]


def test_in_a_large_catalogue_the_tool_that_was_found_is_marked(
    report, model, settings, each_provider
):
    settings.SAYSO_MAX_LOADED_TOOLS = 1
    model.script(call("find_tools", query="charge a card").thinking())
    model.script(call("use_tool", name="charge", arguments={"amount": 10}))

    assert report(CHARGE)["right_arguments"] == 1
    assert json.loads(model.requests[1].history[-1][1])["tools"][0]["name"] == "charge"


def test_the_threshold_sets_the_exit_status(write, model):
    assert "Right tool       1 of 2 (50.0%)" in output_of(write(HELLO, LOOK), "--threshold=0.5")
    with pytest.raises(CommandError, match=r"50\.0%, below"):
        output_of(write(HELLO, LOOK), "--threshold=0.51")
    with pytest.raises(CommandError, match="from 0 to 1"):
        output_of(write(HELLO), "--threshold=90")


def test_a_busy_model_is_asked_again_and_a_failure_is_never_a_right_answer(write, model):
    model.script(fail(429, retry_after=0), say("Hi."), fail(401))
    with pytest.raises(CommandError, match="no whole reply to 1"):
        call_command("eval", write(HELLO, HELLO), "--json", stdout=(out := io.StringIO()))
    assert json.loads(out.getvalue())["right_tool"] == 1


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"message": "Hi",', "Invalid JSON"),
        ({"message": "Hi"}, "tool: Field required"),
        (HELLO | {"message": " "}, "give a message"),
        (HELLO | {"message": None}, "give a message"),
        (LOOK | {"tool": "lookup"}, 'no tool is named "lookup"'),
        (LOOK | {"arguments": {"kee": 1}}, 'look_up has no argument named "kee"'),
        (CHARGE | {"arguments": {"amount": float("nan")}}, "a number is NaN"),
        (HELLO | {"Argument": {}}, 'write "arguments"'),
        (HELLO | {"history": [{"assistant": "Hi"}]}, "the history must begin"),
        (HELLO | {"history": [{}]}, "history.0: give one of"),
    ],
)
def test_a_bad_line_is_named_before_the_model_is_asked(write, model, line, problem):
    with pytest.raises(CommandError, match=f"line 3: {problem}"):
        output_of(write(HELLO, "", line))
    assert model.requests == []


def test_a_file_saved_on_windows_reads_the_same(tmp_path, model):
    line = json.dumps(HELLO | {"message": "¿Qué\u2028tal?"}, ensure_ascii=False)
    (path := tmp_path / "cases.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n".encode())
    output_of(str(path))
    assert [seen.history for seen in model.requests] == [[("user", "¿Qué\u2028tal?")]]

    path.write_bytes('\n{"message": "¿Qué?", "tool": null}'.encode("cp1252"))
    with pytest.raises(CommandError, match="line 2: save the file as UTF-8"):
        output_of(str(path))


@pytest.mark.slow
def test_it_works_on_a_fresh_data_folder(tmp_path, write, model):
    site = Site(tmp_path, **model.env, SAYSO_TOOLS="tests.support.tools", PYTHONPATH=str(ROOT))
    result = json.loads(site.manage("eval", write(HELLO, LOOK), "--json").stdout)
    assert (result["cases"], result["right_tool"]) == (2, 1)


def test_edits_and_rejections_are_exported_as_cases_that_can_be_run(chat, supervisor, report):
    edited = chat.propose(call("post_letter", to="ann", pin="4711"), "Write to Anne, pin 4711.")
    approve(edited, supervisor, arguments={"to": "anne", "pin": "4711"})
    approve(chat.propose(call("charge", amount=1), "Charge 1."), supervisor)
    chat.ask("Look up a.", call("look_up", key="a"), call("charge", amount=50))
    reject(chat.calls[-1], supervisor, "Nobody asked for it")

    text = output_of("--export-drafts")

    edit, rejection = map(json.loads, text.splitlines())
    assert (edit["message"], edit["tool"]) == ("Write to Anne, pin [masked].", "post_letter")
    assert edit["arguments"]["to"] == "anne"
    assert (rejection["message"], rejection["tool"]) == (None, None)
    assert rejection["history"][-1]["result"] == {"value": "value of a"}
    assert "Nobody asked for it" in rejection["note"]
    assert "4711" not in text
    assert Event.objects.filter(kind="drafts.exported").count() == 1
    assert report(edit, rejection)["cases"] == 2
