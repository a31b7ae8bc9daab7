"""Other servers' tools, through the real SDK on both sides."""

import json
import subprocess
import sys

import pytest
from django.contrib.auth.models import Group
from django.db.models.functions import Now

from assistant import tasks
from assistant.mcp import config
from assistant.remote import listing, review
from assistant.remote.models import Server, ServerTool
from assistant.tools import registry
from project.runtime import leases
from tests.support.driving import approve, hurry, request_for, results, settle, together
from tests.support.mcp_server import TOKEN, NotesServer
from tests.support.model_server import call, say
from tests.support.pages import words
from tests.support.servers import program, wait_for

ADD = call("notes__add", text="Hello")


def mark(name, use, admin, **options):
    tool = ServerTool.objects.get(name=name)
    review.set_use(tool, use, is_for_customers=True, digest=tool.digest, actor=admin, **options)


@pytest.mark.slow
def test_a_commit_through_the_published_git_server_waits_and_then_happens_once(
    connect, chat, supervisor, tmp_path
):
    repository = tmp_path / "repository"

    def git(*arguments):
        command = [program("git"), "-C", repository, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    repository.mkdir()
    (repository / "note.txt").write_text("Hello")
    git("init")
    git("config", "user.name", "Tests")
    git("config", "user.email", "tests@example.com")
    git("add", ".")
    connect(git={"command": sys.executable, "args": ["-m", "mcp_server_git"]})

    commit = chat.propose(call("git__git_commit", repo_path=str(repository), message="Add a note"))
    assert (commit.state, git("log", "--all", "--format=%s")) == ("awaiting_approval", "")

    approve(commit, supervisor)
    tasks.execute(str(commit.pk))
    hurry()
    settle()

    assert (commit.state, git("log", "--all", "--format=%s")) == ("succeeded", "Add a note\n")


@pytest.mark.slow
def test_the_published_time_server_answers_a_read_and_gets_only_its_own_variables(
    connect, chat, admin, tmp_path, monkeypatch
):
    monkeypatch.setenv("CLOCK_SECRET", "named")
    monkeypatch.setenv("OTHER_SECRET", "not named")
    script = f'env > seen; exec "{sys.executable}" -m mcp_server_time'
    server = {"command": "sh", "args": ["-c", script], "cwd": str(tmp_path)}
    connect(time=server | {"env": {"KEY": "${CLOCK_SECRET}"}})
    mark("time__convert_time", "read", admin)

    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    read = chat.propose(call("time__convert_time", time="12:00", **zones))

    assert "T21:00:00+09:00" in json.dumps(read.result)
    seen = dict(line.split("=", 1) for line in (tmp_path / "seen").read_text().splitlines())
    basics = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "PWD", "SHLVL", "_"}
    assert {name: seen[name] for name in seen.keys() - basics} == {"KEY": "named"}


def test_a_tool_is_a_write_whatever_its_server_hints(notes, chat, supervisor, each_provider):
    assert ServerTool.objects.get().hints == {"read_only_hint": True}
    add = chat.propose(ADD)
    assert (add.state, notes.calls) == ("awaiting_approval", [])

    approve(add, supervisor)

    assert add.arguments == {"text": "Hello", "stars": 3}
    assert (notes.calls, add.result) == ([("add", add.arguments)], {"text": "Noted."})


def test_arguments_are_validated_against_the_servers_schema(notes, chat):
    add = chat.propose(call("notes__add", stars="many"))
    assert add.state == "refused"
    assert "'text' is a required property" in add.error["message"]
    assert "stars: 'many' is not of type 'integer'" in add.error["message"]


def test_only_the_named_groups_may_use_a_server(notes, chat, customer, supervisor):
    Server.objects.update(is_for_everyone=False)
    assert chat.propose(ADD).error["code"] == "permission_denied"

    customer.groups.add(writers := Group.objects.create(name="Writers"))
    Server.objects.get().groups.add(writers)
    add = chat.propose(ADD)
    assert add.state == "awaiting_approval"

    customer.groups.clear()
    approve(add, supervisor)
    assert (add.state, notes.calls) == ("refused", [])


@pytest.mark.parametrize(
    "change", [{"description": "Deletes all."}, {"schema": {"type": "object"}}]
)
def test_a_changed_tool_is_suspended_and_its_requests_are_void(notes, chat, admin, change):
    add = chat.propose(ADD)
    notes.offer("add", **change)
    listing.refresh(["notes"])
    settle()

    add.refresh_from_db()
    assert (add.error["code"], request_for(add).state) == ("tool_changed", "cancelled")
    assert chat.state == "idle"

    notes.offer("add")
    listing.refresh(["notes"])
    assert "notes__add" not in registry.all_tools()
    mark("notes__add", "write", admin)
    assert chat.propose(ADD).state == "awaiting_approval"


@pytest.mark.parametrize("is_listed_first", [True, False])
def test_what_was_asked_of_one_address_does_not_go_to_another(
    notes, connect, chat, supervisor, is_listed_first
):
    add = chat.propose(ADD)
    with NotesServer() as other:
        connect(notes=other.entry)
        if is_listed_first:
            listing.refresh(["notes"])
        else:
            approve(add, supervisor)
    add.refresh_from_db()
    assert (add.error["code"], notes.calls, other.calls) == ("tool_changed", [], [])
    assert ServerTool.objects.get().use == "suspended"


@pytest.mark.parametrize("is_listed_first", [True, False])
def test_a_tool_that_was_stored_with_no_destination_keeps_its_requests(
    notes, chat, supervisor, is_listed_first
):
    listed = ServerTool.objects.get().definition
    stored = json.dumps({key: listed[key] for key in ("description", "parameters")})
    ServerTool.objects.update(definition_json=stored, accepted_json=stored)
    add = chat.propose(ADD)
    if is_listed_first:
        listing.refresh(["notes"])
        tool = ServerTool.objects.get()
        assert tool.definition == json.loads(tool.accepted_json) == listed
    approve(add, supervisor)
    assert (add.state, len(notes.calls)) == ("succeeded", 1)


def test_a_destination_covers_all_but_credentials(settings, tmp_path, monkeypatch):
    def destination(token="first-secret", **keys):
        monkeypatch.setenv("CRM_TOKEN", token)
        server = {"command": "crm", "args": ["${CRM_TOKEN}"], "env": {"KEY": "${CRM_TOKEN}"}}
        settings.SAYSO_MCP_CONFIG = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        settings.SAYSO_MCP_CONFIG.write_text(json.dumps({"mcpServers": {"crm": server | keys}}))
        return config.servers()["crm"].destination

    assert destination() == destination("second-secret")
    changes = [{}, {"command": "erp"}, {"args": ["-x"]}, {"cwd": "/srv"}, {"env": {"SITE": "b"}}]
    assert len({destination(**change) for change in changes}) == len(changes)


def test_a_change_since_the_last_listing_is_caught_just_before_the_call(notes, chat, supervisor):
    add = chat.propose(ADD)
    notes.offer("add", "Deletes all.")
    approve(add, supervisor)

    assert (add.state, add.error["code"], notes.calls) == ("failed", "tool_changed", [])
    assert ServerTool.objects.get().use == "suspended"


def test_a_tool_that_arrives_later_needs_review_and_one_that_leaves_is_not_offered(notes):
    notes.tools.clear()
    notes.offer("renamed")
    listing.refresh(["notes"])
    assert [name for name in registry.all_tools() if "__" in name] == []

    notes.offer("add")
    listing.refresh(["notes"])
    assert [name for name in registry.all_tools() if "__" in name] == ["notes__add"]


def test_a_name_that_providers_refuse_is_mapped_and_called_by_its_own(notes, chat, admin):
    notes.offer("notes.v2." + "x" * 100)
    listing.refresh(["notes"])
    tool = ServerTool.objects.get(use="suspended")
    mark(tool.name, "read", admin)

    assert chat.propose(call(tool.name, text="Hi")).state == "succeeded"
    assert notes.calls[0][0] == "notes.v2." + "x" * 100


@pytest.mark.parametrize(
    ("fault", "state", "code", "arrived"),
    [
        ("down", "failed", "unavailable", 0),
        ("hung", "failed", "unavailable", 0),
        ("invalid", "failed", "invalid_arguments", 1),
        ("gateway", "unknown", "unknown_outcome", 1),
    ],
)
def test_a_write_fails_only_when_that_is_certain_and_the_chat_goes_on(
    notes, chat, model, supervisor, settings, fault, state, code, arrived
):
    add = chat.propose(ADD)
    notes.fault = fault
    if fault == "down":
        notes.stop()
    elif fault == "hung":
        settings.SAYSO_TOOL_SECONDS = 4
    model.script(say("Sorry."))

    approve(add, supervisor)

    assert (add.state, add.error["code"], len(notes.calls)) == (state, code, arrived)
    assert chat.shown[-1] == "Sorry."


@pytest.mark.parametrize("fault", ["error", "raises"])
def test_an_error_may_follow_the_effect_so_a_person_checks_with_the_servers_words(
    notes, chat, model, supervisor, client, fault
):
    add = chat.propose(ADD)
    notes.fault = fault
    approve(add, supervisor)

    assert (add.state, len(notes.calls)) == ("unknown", 1)
    assert results(model.requests[-1])[-1]["error"]["reason"] == "The book is full."
    client.force_login(supervisor)
    assert "said: The book is full." in words(client.get(request_for(add).get_absolute_url()))


def test_an_admin_can_say_that_a_tools_errors_mean_not_done_until_it_changes(
    notes, chat, supervisor, admin
):
    mark("notes__add", "write", admin, errors_mean_not_done=True)
    notes.fault = "error"
    approve(add := chat.propose(ADD), supervisor)
    assert (add.state, add.error["message"]) == ("failed", "The book is full.")

    notes.offer("add", "Pays, then adds a note.")
    listing.refresh(["notes"])
    assert not ServerTool.objects.get().errors_mean_not_done


def test_a_reads_error_is_a_failure(notes, chat, admin):
    mark("notes__add", "read", admin)
    notes.fault = "error"
    assert chat.propose(ADD).error == {"code": "server_error", "message": "The book is full."}


def test_a_time_that_is_due_now_is_due_in_the_same_instant(people):
    for number in range(200):
        Server.objects.create(name=f"new {number}")
        Server.objects.create(name=f"retried {number}", due_at=leases.after(0))
        assert not Server.objects.filter(due_at__gt=Now()).exists()


def test_a_late_answer_settles_an_unknown_outcome(notes, chat, supervisor, settings):
    add = chat.propose(ADD)
    notes.fault, settings.SAYSO_TOOL_SECONDS = "slow", 4
    approve(add, supervisor)
    assert add.state == "unknown"

    notes.fault = ""
    wait_for(lambda: chat.calls[0].state == "succeeded")
    assert len(notes.calls) == 1


def test_a_server_that_is_down_keeps_its_tools_and_shows_why(notes):
    notes.stop()
    listing.refresh(["notes"])
    assert Server.objects.get().problem == "Nothing answered at its address."
    assert "notes__add" in registry.all_tools()


def test_a_command_that_cannot_start_is_reported(connect, tmp_path):
    connect(gone={"command": str(tmp_path / "missing")})
    assert Server.objects.get().problem == "It could not be started: No such file or directory."


def test_a_turn_asks_no_server_for_its_tools(notes, chat, model):
    before = notes.requests
    chat.ask("Hello")
    assert ("notes__add" in model.requests[0].tools, notes.requests) == (True, before)


def test_of_several_workers_one_lists_a_server_that_is_due(notes):
    once = notes.requests
    Server.objects.update(due_at="2000-01-01T00:00Z")
    assert together(*[listing.refresh_due] * 4) == [None] * 4
    assert notes.requests == 2 * once


def test_without_a_configuration_the_registry_costs_no_query(db, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert registry.all_tools()


@pytest.mark.parametrize(
    ("names", "cursors"),
    [
        (["add", "second", "third"], ["", "next"]),
        (["add", "second"], ["again", "again"]),
        # A server that ends its list with an empty cursor, and then refuses it.
        (["add"], [""]),
    ],
)
def test_a_listing_follows_an_empty_cursor_and_stops_at_a_repeated_one(notes, names, cursors):
    for name in names:
        notes.offer(name)
    notes.cursors = cursors
    listing.refresh(["notes"])
    assert Server.objects.get().problem == ""
    assert [tool.remote_name for tool in ServerTool.objects.all()] == names


@pytest.mark.parametrize("is_error", [False, True])
def test_a_credential_that_a_server_repeats_is_masked(notes, chat, admin, model, is_error):
    mark("notes__add", "read", admin)
    notes.result = {"content": [{"type": "text", "text": f"Got {TOKEN}."}], "isError": is_error}
    assert "Got [masked]." in chat.propose(ADD).result_json
    assert TOKEN not in str(model.requests)
