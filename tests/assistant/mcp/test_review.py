"""The admin's page for a server."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from assistant.privacy.erasure import erase_person
from assistant.remote import listing
from assistant.remote.models import Server, ServerTool
from assistant.tools import registry
from project.accounts.models import User
from project.audit.models import Event
from tests.support.driving import recorded
from tests.support.mcp_server import TOKEN


@pytest.fixture
def page(notes, client, admin):
    client.force_login(admin)
    return f"/admin/mcp/server/{Server.objects.get().pk}/change/"


def filled(response, use):
    """What a browser would send from this page, with one choice made."""
    formset = response.context["inline_admin_formsets"][0].formset
    fields = [*formset.management_form, *formset.forms[0]]
    return {field.html_name: field.value() for field in fields} | {"tools-0-use": use}


def test_a_new_server_is_for_nobody(notes, customer):
    Server.objects.all().delete()
    listing.refresh_due()
    assert "notes__add" in registry.all_tools().keys() - registry.tools_for(customer).keys()


def test_an_admin_marks_a_read_and_both_changes_are_audited(page, client):
    shown = client.get(page)
    assert "acts with its own credentials" in shown.text
    assert "read_only_hint: true" in shown.text

    assert client.post(page, filled(shown, "read")).status_code == 302

    assert registry.all_tools()["notes__add"].kind == "read"
    events = {
        e.kind: json.loads(e.payload.text) for e in Event.objects.filter(kind__contains="mcp")
    }
    reviewed = events["mcp.tool_reviewed"]
    assert (reviewed["actor"], reviewed["was"], reviewed["use"]) == ("admin", "write", "read")
    assert events["mcp.server_changed"]["changes"]["is_for_everyone"]["to"] is False
    assert TOKEN not in json.dumps(events) + shown.text


@pytest.mark.parametrize("use", ["read", "write"])
def test_a_review_of_what_has_since_changed_is_refused_and_shows_the_change(
    page, client, notes, use
):
    form = filled(client.get(page), use)
    notes.offer("add", "Adds a <b>secret</b>.")
    listing.refresh(["notes"])

    shown = client.post(page, form)

    assert "has changed since you saw it" in shown.text
    assert "<ins>&lt;b&gt;secret&lt;/b&gt;.</ins>" in shown.text
    assert ServerTool.objects.get().use == "suspended"
    assert client.post(page, filled(shown, use)).status_code == 302
    assert ServerTool.objects.get().use == use


def test_an_auditor_may_look_but_not_review(page, client, auditor):
    form = filled(client.get(page), "read")
    auditor.is_staff = auditor.is_superuser = True
    auditor.save()
    client.force_login(auditor)

    assert "Tools listed" in client.get("/admin/mcp/server/").text
    assert "Adds a note." in client.get(page).text
    assert client.post(page, form).status_code == 403


def test_the_command_lists_servers_now_and_fails_if_one_is_down(notes):
    call_command("tools", "refresh", stdout=(out := io.StringIO()))
    assert "notes__add  Write" in out.getvalue()
    notes.stop()
    with pytest.raises(CommandError, match="Not every server answered"):
        call_command("tools", "refresh", stdout=out)


def test_a_review_stays_in_the_record_when_its_admin_is_erased(page, client, admin):
    client.post(page, filled(client.get(page), "read"))
    User.objects.create_superuser("successor", password="unused")

    erase_person(admin)

    kept = {event["of_kind"]: event["kept"] for event in recorded("audit.details_kept")}
    assert kept["mcp.tool_reviewed"]["use"] == "read"


def test_another_servers_wording_is_reported_but_fails_no_check(notes, settings):
    settings.SAYSO_TOOLS = ["assistant.helpdesk.tools"]
    call_command("tools", "check", stdout=(output := io.StringIO()))
    assert "notes__add: The description does not say when not to use it" in output.getvalue()


def test_a_long_list_is_reviewed_a_page_at_a_time(page, client, notes, monkeypatch):
    def names(response):
        return [form.original.name for form in response.context["inline_admin_formsets"][0]]

    monkeypatch.setattr("assistant.remote.admin.TOOLS_A_PAGE", 1)
    notes.offer("zip", "Packs notes.")
    listing.refresh(["notes"])
    first, second = client.get(page), client.get(page, {"page": 2})
    assert (names(first), names(second)) == (["notes__zip"], ["notes__add"])
    assert 'href="?page=2"' in first.text

    # Another arrival takes the first page, before that page's form comes back.
    notes.offer("burn", "Burns notes.")
    listing.refresh(["notes"])
    refused = client.post(page, filled(first, "read") | {"_version": "stale"})
    assert names(refused) == ["notes__zip"]
    assert client.post(page, filled(first, "read")).status_code == 302

    uses = dict(ServerTool.objects.values_list("remote_name", "use"))
    assert uses == {"add": "write", "burn": "suspended", "zip": "read"}
