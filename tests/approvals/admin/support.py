from approvals.models import Rule
from tests.support.model_server import call as use
from tests.support.model_server import say

RULES = "/admin/approvals/rule/"


def posted(*conditions, **fields):
    data = {"name": "Big charges", "is_active": "on", "tool": "charge", "outcome": "approvals"}
    data |= {"quorum": 2, "daily_cap": 5, "form-INITIAL_FORMS": 0}
    for index, condition in enumerate(conditions):
        for part, value in zip(["field", "operator", "value", "DELETE"], condition, strict=False):
            data[f"form-{index}-{part}"] = value
    return data | {"form-TOTAL_FORMS": len(conditions)} | fields


def preview(client, data, page="add"):
    return client.post(f"{RULES}{page}/", data)


def save(client, data, page="add"):
    digest = preview(client, data, page).context["preview"]["digest"]
    assert client.post(f"{RULES}{page}/", data | {"previewed": digest}).status_code == 302
    return Rule.objects.get(name=data["name"])


def letter(chat, to, said=None):
    call = chat.propose(use("post_letter", to=to), said or f"Write to {to}")
    chat.model.script(say("Noted."))
    return call


def wait(name, count, unit):
    return {f"{name}_after_count": count, f"{name}_after_unit": unit}
