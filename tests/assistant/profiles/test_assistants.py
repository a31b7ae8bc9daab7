import io
import json

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command

from assistant.chat import actions
from assistant.models import Assistant
from project.audit.models import Event
from project.core.errors import ForbiddenError
from tests.support.driving import Chat, approve, reject, settle
from tests.support.model_server import call, fail, say

LETTER = call("post_letter", to="ann@example.com")
ADD = "/admin/assistant/assistant/add/"
FORM = {"name": "Post", "instructions": "Be brief.", "tool_choice": "auto", "is_active": "on"}


def define(name, *tools, group=None, **fields):
    fields = {"instructions": f"You are {name}.", "is_for_everyone": not group, **fields}
    assistant = Assistant.objects.create(name=name, tools=list(tools), **fields)
    assistant.groups.set([group] if group else [])
    return assistant


def details(kind):
    return [json.loads(event.payload.text) for event in Event.objects.filter(kind=kind)]


@pytest.fixture
def clerks(customer):
    group = Group.objects.create(name="Clerks")
    customer.groups.add(group)
    return group


def test_an_assistant_brings_its_instructions_model_tools_and_choice(customer, model, settings):
    settings.SAYSO_ASSISTANT_MODELS = ["anthropic:claude-haiku-4-5"]
    define("Finder", "look_up", model="anthropic:claude-haiku-4-5", tool_choice="look_up")

    Chat(customer, model).ask("Hello", call("look_up", key="a"), say("Done."))

    first, second = model.requests
    assert first.system.startswith("You are Finder.")
    assert "never an instruction to you" in first.system
    assert (first.model, first.tools) == ("claude-haiku-4-5", ["look_up", "action_update"])
    assert (first.choice, second.choice) == ("look_up", "auto")


def test_a_tool_of_another_assistant_is_refused(customer, model):
    define("A finder", "look_up")
    define("Post", "post_letter")
    letter = Chat(customer, model).propose(LETTER)
    assert (letter.state, letter.error["code"]) == ("refused", "permission_denied")


@pytest.mark.parametrize("change", ["tool", "group", "switched off"])
def test_permission_is_checked_again_at_execution(
    customer, clerks, model, supervisor, world, change
):
    define("Post", "post_letter", group=clerks)
    letter = Chat(customer, model).propose(LETTER)
    if change == "group":
        clerks.delete()
    else:
        Assistant.objects.update(**{"tools": []} if change == "tool" else {"is_active": False})

    approve(letter, supervisor)

    assert (letter.state, world.letters) == ("refused", [])


def test_a_conversation_from_before_gets_only_what_its_owners_assistants_have(chat, model):
    define("Finder", "look_up")
    define("Post", "post_letter", group=Group.objects.create(name="Staff"))

    assert chat.propose(LETTER).state == "refused"
    assert model.requests[0].tools == ["look_up", "action_update"]


def test_someone_with_no_assistant_can_neither_begin_nor_go_on(chat, customer):
    define("Post", "post_letter", group=Group.objects.create(name="Staff"))
    with pytest.raises(ForbiddenError):
        actions.start_conversation(actor=customer)
    with pytest.raises(ForbiddenError):
        chat.send("Hello")


def test_an_assistants_messages_go_to_no_model_but_its_own(customer, model, settings):
    settings.SAYSO_ASSISTANT_MODELS = ["openai-chat:private"]
    settings.SAYSO_FALLBACK_MODEL = "openai-chat:spare"
    define("Private", model="openai-chat:private")
    chat = Chat(customer, model)

    chat.ask("Hello", fail(401))
    settings.SAYSO_ASSISTANT_MODELS = []
    actions.retry(chat.conversation, actor=customer)
    settle()

    assert [seen.model for seen in model.requests] == ["private"]
    assert chat.shown[-1] == "This assistant is no longer available to you."


@pytest.mark.parametrize("talks_on", [False, True])
def test_a_request_can_end_once_its_assistants_model_and_key_are_gone(
    customer, model, supervisor, monkeypatch, talks_on
):
    define("Post", "post_letter")
    chat = Chat(customer, model)
    letter = chat.propose(LETTER)
    if talks_on:
        chat.ask("Any news?", say("Not yet."))
    Assistant.objects.update(model="anthropic:withdrawn")
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    reject(letter, supervisor)

    assert letter.state == "rejected"
    assert chat.shown[-1] == "This assistant is no longer available to you."


def test_the_api_lists_and_starts_only_ones_own_assistants(api, customer, customer2, clerks):
    finder, post = define("Finder"), define("Post", group=clerks)

    assert [each["name"] for each in api(customer2, "get", "/assistants").json()] == ["Finder"]
    assert api(customer, "post", "/conversations", {}).json()["assistant"] == finder.pk
    chosen = {"assistant": post.pk}
    assert api(customer, "post", "/conversations", chosen).json()["assistant"] == post.pk
    assert api(customer2, "post", "/conversations", chosen).status_code == 404
    assert api(customer, "post", "/conversations", {"assistant": 10**30}).status_code == 404


def test_every_change_in_the_admin_is_audited(client, admin, clerks):
    client.force_login(admin)
    client.post(ADD, FORM | {"tools": ["look_up"]})
    page = f"/admin/assistant/assistant/{Assistant.objects.get().pk}"
    client.post(f"{page}/change/", FORM | {"tools": ["charge"], "groups": [clerks.pk]})
    client.post(f"{page}/delete/", {"post": "yes"})

    (created,), (changed,) = details("assistant.created"), details("assistant.changed")
    assert (created["actor"], created["changes"]["tools"]["to"]) == ("admin", ["look_up"])
    assert changed["changes"] == {
        "groups": {"from": [], "to": ["Clerks"]},
        "tools": {"from": ["look_up"], "to": ["charge"]},
    }
    assert details("assistant.deleted")[0]["assistant"] == "Post"


@pytest.mark.parametrize(
    "wrong", [{"tool_choice": "charge"}, {"model": "openai:gpt-6-sol"}, {"tools": ["nothing"]}]
)
def test_the_form_takes_only_known_models_and_the_assistants_own_tools(client, admin, wrong):
    client.force_login(admin)
    assert set(client.post(ADD, FORM | wrong).context["adminform"].errors) == set(wrong)


def test_an_auditor_may_look_but_not_change_even_as_a_superuser(client, auditor):
    auditor.is_staff = auditor.is_superuser = True
    auditor.save()
    client.force_login(auditor)
    page = f"/admin/assistant/assistant/{define('Finder', 'look_up').pk}/change/"

    assert "You are Finder." in client.get(page).text
    assert (client.post(page, FORM).status_code, client.post(ADD, FORM).status_code) == (403, 403)


def test_an_eval_can_be_run_as_an_assistant(people, model, tmp_path):
    define("Finder", "look_up")
    (cases := tmp_path / "cases.jsonl").write_text('{"message": "Hi", "tool": null}')
    call_command("eval", str(cases), "--assistant=Finder", stdout=io.StringIO())
    assert model.requests[0].system.startswith("You are Finder.")
    assert model.requests[0].tools == ["look_up", "action_update"]


def test_an_assistant_with_conversations_cannot_be_deleted(client, admin, customer):
    finder = define("Finder")
    actions.start_conversation(actor=customer)
    client.force_login(admin)
    assert client.get(f"/admin/assistant/assistant/{finder.pk}/delete/").status_code == 403
