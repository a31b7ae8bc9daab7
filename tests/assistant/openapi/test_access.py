"""Who gets an operation, and whose record it reaches."""

import io
import json

import pytest
from allauth.socialaccount.models import SocialAccount
from django.core.management import call_command

from assistant.remote import binding, listing
from assistant.remote.models import Server, ServerTool
from assistant.tools import executor, registry
from assistant.tools.tool import ToolError
from project.accounts import invitations
from project.accounts.models import Tenant, User
from project.accounts.sso import admission
from project.accounts.sso.grants import Grant
from tests.support.driving import Chat, approve, recorded, request_for
from tests.support.model_server import call
from tests.support.pages import words

BIND = {"customer_id": "customer_id"}
BOTH = {"shop__getOrder", "shop__changeOrder"}


def offered(user):
    return BOTH & registry.tools_for(user).keys()


@pytest.fixture(autouse=True)
def with_an_id(customer):
    Tenant.objects.filter(pk=customer.tenant_id).update(external_id="C-1")


def test_every_operation_starts_as_a_write_that_nobody_gets(configure, supervisor):
    configure()
    call_command("tools", "refresh", stdout=(out := io.StringIO()))
    assert "shop__getOrder  Write" in out.getvalue()
    assert offered(supervisor) == set()


def test_customers_get_an_unbound_operation_only_on_an_admins_word_for_it(
    configure, customer, supervisor, admin, client
):
    configure()
    listing.refresh_due()
    Server.objects.update(is_for_everyone=True)
    assert (offered(customer), offered(supervisor)) == (set(), BOTH)

    client.force_login(admin)
    page = f"/admin/mcp/server/{Server.objects.get().pk}/change/"
    shown = client.get(page)
    assert "PATCH /orders/{id}" in shown.text
    formset = shown.context["inline_admin_formsets"][0].formset
    fields = [field for form in [formset.management_form, *formset] for field in form]
    ticks = {"is_for_everyone": "on", "tools-1-is_for_customers": "on"}
    assert client.post(page, {f.html_name: f.value() for f in fields} | ticks).status_code == 302

    assert offered(customer) == {"shop__getOrder"}
    assert [event["is_for_customers"] for event in recorded("mcp.tool_reviewed")] == [True]


def test_a_bound_operation_is_for_those_who_have_the_value(configure, customer, supervisor):
    configure(bind=BIND)
    listing.refresh_due()
    Server.objects.update(is_for_everyone=True)
    assert (offered(customer), offered(supervisor)) == (BOTH, set())
    Tenant.objects.filter(pk=customer.tenant_id).update(external_id="guest")
    assert offered(customer) == set()


def test_a_bound_read_is_hidden_from_the_model_and_left_in_the_record(connect, server, chat):
    connect(bind=BIND)
    assert list(registry.get("shop__getOrder").parameters["properties"]) == ["id"]
    for name in ["customer_id", "Customer_ID"]:
        assert chat.propose(call("shop__getOrder", id="A1", **{name: "C-2"})).state == "refused"

    server.script("GET", (404, {}))
    chat.propose(call("shop__getOrder", id="A1"))

    assert [seen.path for seen in server.seen] == ["/api/orders/A1?customer_id=C-1"]
    assert [event["requester_customer_id"] for event in recorded("call.bound")] == ["C-1"]


def test_a_writes_bound_value_is_shown_digested_and_sent_wherever_it_is_named(
    connect, server, chat, supervisor, client
):
    connect(bind=BIND)
    change = chat.propose(call("shop__changeOrder", id="A1"))
    client.force_login(supervisor)
    page = client.get(request_for(change).get_absolute_url())
    assert "Requester customer ID C-1" in words(page)

    Tenant.objects.filter(external_id="C-1").update(external_id="C-9")
    approve(change, supervisor)
    assert (change.state, server.seen) == ("awaiting_approval", [])

    approve(change, supervisor)
    [sent] = server.seen
    assert sent.path == "/api/orders/A1?customer_id=C-9"
    assert json.loads(sent.body) == {"customer_id": "C-9"}


def test_neither_the_model_nor_an_edit_can_name_a_bound_value_further_in(connect, chat):
    connect(bind=BIND)
    for inner in [{"customer_id": "C-2"}, {"a": [{"CustomerID": 2}]}, {"customer": {"id": 2}}]:
        refused = chat.propose(call("shop__changeOrder", id="A1", replaces=inner))
        assert refused.state == "refused"
        assert "set for you" in refused.error["message"]

    change = chat.propose(call("shop__changeOrder", id="A1", replaces={"id": 3}))
    for edit in [{"customer_id": "C-2"}, {"replaces": {"customer_id": "C-2"}}]:
        with pytest.raises(ToolError):
            executor.validate(registry.get(change.tool), change.arguments | edit)


def test_a_value_that_changes_after_clearance_is_not_sent(connect, server, chat):
    connect(bind=BIND)
    change = chat.propose(call("shop__changeOrder", id="A1"))
    Tenant.objects.filter(external_id="C-1").update(external_id="C-9")
    with pytest.raises(ToolError, match="changed since this was approved"):
        registry.get(change.tool).run(change.context, change.arguments)
    assert server.seen == []


def test_taking_a_binding_away_suspends_the_operation(connect, configure, server, chat):
    connect(bind=BIND)
    configure()
    assert chat.propose(call("shop__getOrder", id="A1")).error["code"] == "tool_changed"
    assert (server.seen, ServerTool.objects.first().use) == ([], "suspended")


def test_only_a_proved_address_is_bound(customer):
    assert (bool(customer.email), binding.value_of(customer, "email")) == (True, "")
    customer.verified_email = customer.email
    assert binding.value_of(customer, "email") == customer.email
    customer.email = "someone.else@example.com"
    assert binding.value_of(customer, "email") == ""


@pytest.mark.parametrize("is_verified", [True, False])
def test_a_providers_address_is_bound_if_verified_and_its_username_never(settings, is_verified):
    settings.SAYSO_OIDC_GROUPS = {"all": Grant()}
    claims = {"email": "jo@example.com", "email_verified": is_verified, "groups": ["all"]}
    data = {"id_token": claims | {"preferred_username": "boss"}}
    user = admission.admit(SocialAccount(provider="sso", uid="1", extra_data=data))
    user.email = "jo@example.com"
    assert binding.value_of(user, "email") == ("jo@example.com" if is_verified else "")
    assert (user.username, binding.value_of(user, "username")) == ("boss", "")


def test_a_username_is_bound_unless_its_owner_picked_it(customer, admin):
    secret = invitations.invite(
        "jo@example.com", groups=[], tenant=None, is_admin=False, actor=admin
    )
    invitations.accept(secret, invited := User(username="boss"))
    assert [binding.value_of(user, "username") for user in (customer, invited)] == ["customer", ""]


@pytest.mark.parametrize(
    ("kind", "given", "sent"),
    [("integer", "7", 7), ("string", "7", "7"), ("array", "7", ["7"]), ("integer", "007", None)],
)
def test_a_bound_value_takes_its_parameters_type_and_never_becomes_another(kind, given, sent):
    definition = {"parameters": {"properties": {"a": {"type": kind}}}, "bind": {"a": "customer_id"}}
    if sent is None:
        with pytest.raises(ToolError):
            binding.arguments(definition, {"requester_customer_id": given})
    else:
        assert binding.arguments(definition, {"requester_customer_id": given}) == {"a": sent}


@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: {"count": 1, "results": [one]}])
def test_a_customers_read_leaves_out_the_other_records_in_the_reply(
    connect, server, chat, model, supervisor, wrap
):
    connect()
    reply = wrap({"status": "open", "assignee": {"email": "sam@shop.test"}})
    server.script("GET", (200, reply), (200, reply))
    read = chat.propose(call("shop__getOrder", id="A1"))
    assert read.result_for(chat.user) == wrap({"status": "open"})
    assert "sam@shop.test" not in str(model.requests)
    assert Chat(supervisor, model).propose(call("shop__getOrder", id="A1")).result == reply
