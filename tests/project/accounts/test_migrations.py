"""Access that the first release left behind."""

import pytest
from allauth.account.models import EmailAddress
from django.core.management import call_command
from django.test import Client

from assistant.helpdesk.access import own_tickets
from assistant.helpdesk.models import Ticket
from project.accounts.entrance import admission
from project.accounts.models import Tenant, User
from project.accounts.tokens import create_token, find_token
from tests.project.accounts.support import signed_in, who
from tests.project.accounts.test_entrance import ANN, SECRET, by_code, by_link, enter, mailed_code
from tests.support.driving import Chat, approve
from tests.support.model_server import call, say


@pytest.mark.slow
def test_an_upgrade_ends_what_was_kept_by_mistake_and_nothing_else(
    settings, smtp, model, customer, customer2, supervisor
):
    settings.SAYSO_LINK_SECRET = SECRET
    EmailAddress.objects.create(user=customer, email="former@example.com")
    ordinary, kept = signed_in("customer"), create_token(customer, actor=None)
    dormant = create_token(customer2, actor=None)

    guests = Tenant.objects.create(name="Guests", external_id="0", email="g2@example.com")
    first, second = (admission.admit(f"g{n}@example.com", guests) for n in [1, 2])
    tickets = [Ticket.objects.create(tenant=guests, requester=u) for u in [first, second]]
    done = Chat(second, model).propose(call("post_letter", to="done"))
    model.script(say("Sent."))
    approve(done, supervisor)
    waiting = Chat(first, model).propose(call("post_letter", to=ANN))

    colleague, strangers = Client(), Client()
    ann = by_link(colleague)
    Tenant.objects.filter(external_id="7").update(email="wrong@example.com")
    stranger = enter(strangers, mailed_code(strangers, smtp, "wrong@example.com"))
    Tenant.objects.filter(external_id="7").update(email="right@example.com")

    call_command("migrate", "accounts", "0001", verbosity=0)
    # Past the signal that now revokes tokens.
    User._base_manager.filter(pk=customer2.pk).update(is_active=False)
    call_command("migrate", verbosity=0)

    assert not EmailAddress.objects.exists()
    assert (who(ordinary), who(colleague), who(strangers)) == ("customer", ann.username, "")
    assert User.objects.get(pk=stranger.pk).tenant is None
    User.objects.filter(pk=customer2.pk).update(is_active=True)
    assert (find_token(dormant), find_token(kept).user) == (None, customer)

    back = [by_link(sub="0", email=first.email), by_code(smtp, second.email)]
    assert back == [first, second]
    assert [own_tickets(user).get() for user in back] == tickets
    # Its tenant is part of what was shown, so it is shown again.
    model.script(say("Sent."))
    approve(waiting, supervisor)
    assert waiting.state == "awaiting_approval"
    approve(waiting, supervisor)
    assert waiting.state == "succeeded"
    call_command("audit", "verify")
