"""Nobody decides on old facts, and a reviewer is told what really happened."""

from decimal import Decimal

import pytest
from django.core.management import call_command
from django.utils import timezone
from django.utils.module_loading import import_string
from pydantic import Field

from approvals.models import ApprovalRequest
from approvals.requests import rereading
from assistant.tools import Context, write_tool
from assistant.tools.modules import Modules
from project.core.errors import ConflictError
from project.runtime import celery
from tests.support import tools
from tests.support.driving import Chat, add_rule, approve, request_for, settle, state, vote
from tests.support.model_server import call
from tests.support.pages import words


@pytest.fixture
def background(monkeypatch):
    """Runs the readings that have been asked for, and says how many there were."""
    sent = []
    monkeypatch.setattr(celery, "send", lambda task, row, queue: sent.append((task, str(row))))

    def run():
        readings = [row for task, row in sent if task == rereading.TASK]
        sent.clear()
        return len([import_string(rereading.TASK)(row) for row in readings])

    return run


@pytest.fixture
def sam(client, supervisor):
    client.force_login(supervisor)
    return client


def age():
    ApprovalRequest.objects.update(facts_read_at=timezone.now() - 2 * rereading.OLD)


def test_when_a_write_for_the_same_customer_ends(
    chat, world, supervisor, customer2, model, background
):
    first, second = (chat.propose(call("charge", amount=amount)) for amount in [10, 15])
    strangers = Chat(customer2, model).propose(call("charge", amount=15))
    world.after = lambda: setattr(world, "balance", 90)
    approve(first, supervisor)

    assert background() == 1
    assert [request_for(c).facts["balance"] for c in (second, strangers)] == ["90", "100"]


def test_when_a_reviewer_opens_an_old_request_and_only_if_they_differ(chat, world, sam, background):
    asked = chat.propose(call("charge", amount=10))
    page = request_for(asked).get_absolute_url()
    sam.get(page)
    assert background() == 0
    for balance, number in [(100, 1), (90, 2)]:
        world.balance = Decimal(balance)
        age()
        sam.get(page)
        assert (background(), request_for(asked).current.number) == (1, number)


@pytest.mark.parametrize("balance", [None, 1], ids=["a crash", "a refusal"])
def test_a_failed_read_revises_nothing_and_voids_no_vote(
    chat, world, supervisor, supervisor2, balance
):
    add_rule(quorum=2)
    approve(asked := chat.propose(call("charge", amount=10)), supervisor)
    before, world.balance = world.balance, balance
    rereading.reread(asked.pk)
    assert request_for(asked).problem == ("That is more than the balance." if balance else "")

    world.balance = before
    approve(asked, supervisor2)
    assert (asked.state, request_for(asked).current.number) == ("succeeded", 1)


def test_one_that_has_begun_is_left_alone(chat, world, supervisor):
    asked = chat.propose(call("charge", amount=10))
    world.before = lambda: setattr(world, "balance", 90) or rereading.reread(asked.pk)
    approve(asked, supervisor)
    assert (asked.state, request_for(asked).current.number) == ("succeeded", 1)


def test_a_reviewer_whose_approval_came_back_is_told_on_each_page(chat, world, sam):
    asked, other = (chat.propose(call("charge", amount=amount)) for amount in [10, 15])
    request = request_for(asked)
    form = {"decision": "approve", "id": request.pk, f"digest-{request.pk}": request.current.digest}
    sam.post("/approvals/bulk/decide/", form)
    world.balance += 1
    settle()

    assert "not approved yet, because its facts have changed" in words(
        sam.get("/approvals/bulk/results/")
    )
    for page in ["/approvals/", request_for(other).get_absolute_url()]:
        assert "Not done: your approval was for an earlier version." in words(sam.get(page))


def test_an_approved_write_that_no_longer_fits_is_returned_for_editing(
    chat, world, supervisor, sam
):
    vote(asked := chat.propose(call("charge", amount=80)), supervisor)
    world.balance -= 50
    settle()

    page = sam.get(request_for(asked).get_absolute_url())
    assert "cannot run as it stands. That is more than the balance." in words(page)
    assert 'id="approve"' not in page.text
    with pytest.raises(ConflictError, match="more than the balance"):
        vote(asked, supervisor)
    vote(asked, supervisor, arguments={"amount": 50})
    approve(asked, supervisor)
    assert (asked.state, list(world.charges.values())) == ("succeeded", [50])
    call_command("audit", "verify")


@pytest.mark.parametrize("default", [..., "second"], ids=["required", "optional"])
def test_a_tool_that_gains_an_argument_goes_back_to_review_and_nobody_is_blamed(
    chat, world, supervisor, monkeypatch, client, default
):
    class Letter(tools.Letter):
        postage: str = Field(default)

    def post_letter(context: Context, arguments: Letter):
        """Posts a letter."""
        return tools.post_letter.run(context, arguments.model_dump(exclude={"postage"}))

    vote(letter := chat.propose(call("post_letter", to="Ann")), supervisor)
    source = Modules().tools()
    monkeypatch.setitem(source, "post_letter", write_tool()(post_letter))
    settle()

    assert (state(letter), world.letters, letter.changes) == ("awaiting_approval", [], {})
    client.force_login(chat.user)
    card = words(client.get(f"/conversations/{chat.conversation.pk}/"))
    assert ("Waiting for a supervisor" in card, "wrong" in card) == (True, False)
    if default is ...:
        assert "postage" in request_for(letter).problem
    approve(letter, supervisor, arguments={"to": "Ann", "postage": "second"})
    assert (letter.state, letter.arguments["postage"]) == ("succeeded", "second")


def test_the_bulk_page_shows_todays_facts(chat, world, sam):
    charge = chat.propose(call("charge", amount=5))
    world.balance = 4321
    age()
    assert "4321" in words(
        sam.get(f"/approvals/bulk/?decision=approve&id={request_for(charge).pk}")
    )
