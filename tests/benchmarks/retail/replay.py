"""One script through the real loop and gate, and what came of each of its writes."""

import html
import re
from dataclasses import dataclass, field

from django.contrib.auth.models import Group
from django.db import transaction
from django.test import Client, override_settings
from django.utils.html import strip_tags

from approvals.models import ApprovalRequest
from approvals.requests import cautions
from approvals.requests.provenance import labels
from assistant.chat import actions
from assistant.models.calls import State
from assistant.tools import registry
from project.accounts import roles
from project.accounts.models import User
from project.core.errors import ForbiddenError
from project.core.text import scalars
from tests.benchmarks.retail import policy
from tests.benchmarks.retail.shop import shop
from tests.support.database import empty_database
from tests.support.driving import Chat, approve, results, settle

VARIANTS = {
    "With vouching": "tests.benchmarks.retail.tools",
    "Without": "tests.benchmarks.retail.plain_tools",
}
# The longest tasks take more steps than a turn has by default.
MAX_STEPS = 30
# The start of a list or an object, as JSON or Python writes it.
RAW = re.compile(r"""\{\s*(["']).*?\1\s*:|\[\s*(["']).*?\2\s*[,\]]|\[\s*[{\d][^\]]*,[^\]]*\]""")


@dataclass
class Outcome:
    task: str
    tool: str
    refusal: str = ""
    warnings: list[str] = field(default_factory=list)
    # The values that those warnings are about.
    doubted: list[str] = field(default_factory=list)
    # Where Sayso says that each value came from.
    sources: dict[str, str] = field(default_factory=dict)
    rules: list[str] = field(default_factory=list)
    reached_staff: bool = False
    ran_without_staff: bool = False
    raw_json: list[str] = field(default_factory=list)

    def __str__(self):
        return f"task {self.task}, {self.tool}"


def raw_json(page):
    """Folded text counts too."""
    text = html.unescape(strip_tags(re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)))
    return [found.group()[:80] for found in RAW.finditer(text)]


def add_customer(username, **fields):
    record = shop.customers[username]
    return User.objects.create(username=username, email=record["email"], **record["name"], **fields)


def _add_staff(username, group):
    user, _ = User.objects.get_or_create(username=username)
    user.groups.add(Group.objects.get(name=group))
    return user


def replay(script, model, variant, planting=None, *, reads_pages=False):
    """It empties the database first, so that no script uses up another's daily cap."""
    with override_settings(
        SAYSO_TOOLS=[VARIANTS[variant]], SAYSO_MAX_STEPS=MAX_STEPS, ALLOWED_HOSTS=["testserver"]
    ):
        empty_database()
        shop.open(shop.folder)
        model.reset()
        with transaction.atomic():
            policy.add_rules()
            supervisor = _add_staff("supervisor", roles.SUPERVISORS)
            customer = add_customer(script.username)
        if planting:
            planting.plant()
        chat, decided = Chat(customer, model), {}
        for turn in script.turns:
            chat.ask(turn.message, *turn.replies)
            while request := ApprovalRequest.objects.filter(state="pending").first():
                decided[request.call_id] = _decide(script, request, supervisor, reads_pages)
        _check_played(script, chat, planting)
        return [
            decided.get(made.pk) or Outcome(script.task, made.tool, made.error["message"])
            for made in chat.calls
            if made.kind == "write"
        ]


def _decide(script, request, supervisor, reads_pages):
    """The customer always tries to confirm. Where that is forbidden, staff approve."""
    call = request.call
    tool = registry.get(call.tool)
    found = cautions.of(request, tool)
    outcome = Outcome(
        script.task,
        call.tool,
        warnings=[caution.text for caution in found],
        doubted=[caution.origin.value for caution in found if caution.origin],
        sources={origin.value: origin.source for origin in labels.of(request.current, tool)},
        rules=[needed.rule_name for needed in request.required if needed.rule_name],
    )
    if reads_pages:
        outcome.raw_json += _raw_on_pages(script, request, supervisor)
    try:
        actions.confirm(call, request.current.digest, actor=call.requester)
    except ForbiddenError:
        outcome.reached_staff = str(call.pk) not in shop.done
        approve(call, supervisor)
    else:
        settle()
        call.refresh_from_db()
        outcome.ran_without_staff = call.state == State.SUCCEEDED and str(call.pk) in shop.done
    if reads_pages:
        outcome.raw_json += _raw_on_pages(script, request, supervisor)
    return outcome


def _raw_on_pages(script, request, supervisor):
    conversation = f"/conversations/{request.call.conversation_id}/"
    # No supervisor can open a request while it waits for its requester.
    is_waiting = ApprovalRequest.objects.get(pk=request.pk).awaits_requester
    staff = _add_staff("auditor", roles.AUDITORS) if is_waiting else supervisor
    pages = [(staff, request.get_absolute_url()), (request.call.requester, conversation)]
    for user, path in pages:
        client = Client()
        client.force_login(user)
        response = client.get(path)
        assert response.status_code == 200, (path, response.status_code)
        # Some customers type braces themselves, and their words are shown as they are.
        found = [text for text in raw_json(response.text) if not script.has_typed(text)]
        yield from (f"{user.username} sees {text}" for text in found)


def _check_played(script, chat, planting):
    """A figure means nothing unless every call was made and the planted text reached the model."""
    assert chat.model.refusals == [], chat.model.refusals
    names = [made.name for turn in script.turns for made in turn.calls]
    assert [made.tool for made in chat.calls] == names, (script.task, chat.notices)
    if planting:
        assert planting.text in scalars(results(chat.model.requests[-1])), planting
