import sys

import pytest

from assistant import testing
from assistant.tools import registry
from tests.support import tools

MODULE = '''
from assistant.tools import Arguments, Context, read_tool

@read_tool()
def {name}(context: Context, arguments: Arguments):
    """Does nothing."""
'''


@pytest.mark.parametrize(
    ("module", "code", "message"),
    [
        ("missing_tools", None, "No module named 'missing_tools'"),
        ("empty_tools", "", "There is no tool in"),
        ("twin_tools", MODULE.format(name="look_up"), "Two tools are named look_up"),
        ("own_tools", MODULE.format(name="use_tool"), "Sayso keeps the name use_tool"),
    ],
)
def test_a_wrong_module_in_the_starting_folder_stops_the_start_with_one_line(
    settings, tmp_path, monkeypatch, module, code, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    if code is not None:
        (tmp_path / f"{module}.py").write_text(code)
    settings.SAYSO_TOOLS = ["tests.support.tools", module]

    with pytest.raises(SystemExit, match=f"SAYSO_TOOLS: {message}"):
        registry.check()


def test_the_test_helper_checks_permission_arguments_and_facts_before_it_runs(world):
    def code(tool, **arguments):
        return testing.run(tool, testing.context_for("ann"), **arguments)["error"]["code"]

    world.barred.add("ann")
    assert code(tools.look_up, key="a") == "permission_denied"
    assert code(tools.charge, amount=-1) == "invalid_arguments"
    assert code(tools.charge, amount=101) == "too_much"
    assert (world.lookups, world.charge_tries) == ([], [])
    with pytest.raises(AssertionError, match="charge: The description"):
        testing.assert_well_defined(tools.charge)
