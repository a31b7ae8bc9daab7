import io
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from assistant.evals import checks
from assistant.helpdesk import tools as helpdesk
from tests.support import tools

CITY = {"type": "string", "description": "A town's name."}


def tool(name="get_weather", description="Gives the forecast. Do not use for the past.", **fields):
    parameters = {"type": "object", "properties": fields, "required": list(fields)}
    return replace(tools.look_up, name=name, description=description, parameters=parameters)


def problems(*checked):
    return [finding.problem for finding in checks.findings(checked)]


def test_a_well_defined_tool_has_no_findings():
    assert problems(tool(city=CITY)) == []


@pytest.mark.parametrize(
    ("faulty", "problem"),
    [
        (tool(description="Gives the forecast."), "when not to use"),
        (tool(city={"type": "string"}), "city has no description"),
        (tool(city=CITY | {"description": "The city."}), "only repeats its name"),
        (tool(data=CITY), "data is vague"),
        (tool(user_id=CITY), "who is acting"),
        (tool(customerEmail=CITY), "who is acting"),
        (
            tool(stops=CITY | {"type": "array", "items": tool(city={"type": "string"}).parameters}),
            "stops.city has no description",
        ),
    ],
)
def test_each_fault_is_reported(faulty, problem):
    (found,) = problems(faulty)
    assert problem in found


def test_a_schema_that_strict_mode_refuses_is_reported_for_each_provider():
    anthropic, openai = problems(tool(labels=CITY | {"type": "object"}))
    assert anthropic.startswith("Anthropic's strict mode refuses the schema: labels allows")
    assert openai.startswith("OpenAI's")


def test_tools_overlap_until_one_tells_them_apart():
    twin = tool("get_forecast", "Gives the weather forecast. Do not use for the past.")
    (found,) = problems(tool(), twin)
    assert "overlaps with get_forecast" in found

    told = replace(twin, description="Gives the forecast. Do not use for today: get_weather.")
    assert problems(tool(), told) == []


def test_the_command_lists_kinds_and_costs_and_fails_on_a_finding():
    with pytest.raises(CommandError, match="Problems found"):
        call_command("tools", "check", stdout=(out := io.StringIO()))
    rows = [line.split() for line in out.getvalue().splitlines()]
    assert ["look_up", "read", str(checks.tokens(tools.look_up))] in rows
    assert "charge: The parameter amount has no description." in out.getvalue()


def test_the_built_in_tools_pass(settings):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    call_command("tools", "check", stdout=(out := io.StringIO()))
    assert "issue_refund" in out.getvalue()
    assert out.getvalue().endswith("No problems found.\n")


def test_no_shipped_case_is_one_of_the_help_desks_example_requests():
    descriptions = [getattr(helpdesk, name).description for name in helpdesk.__all__]
    examples = {
        text.casefold().strip("?.!") for text in re.findall(r'"(.+?)"', " ".join(descriptions))
    }
    files = Path(checks.__file__).with_name("cases").glob("*.jsonl")
    cases = [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]
    said = [case.get("message") for case in cases]
    said += [turn["user"] for case in cases for turn in case.get("conversation", [])]
    messages = {text.casefold().strip("?.!") for text in said if text}
    assert examples
    assert messages
    assert not examples & messages
