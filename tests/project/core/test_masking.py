"""Secrets and sensitive fields reach neither the record nor the logs."""

import logging
from decimal import Decimal

import pytest

from approvals.actions.rules import save_rule
from approvals.models import Condition, Rule
from project.audit.models import Payload
from project.audit.record import record
from project.core import masking
from project.core.logs import JsonFormatter, PlainFormatter
from project.core.masking import mask, mask_text
from project.core.text import scalars
from tests.project.audit.tampering import audit
from tests.support.driving import approve, recorded
from tests.support.model_server import call, say

# Made up, and put together here so that no scanner takes them for real.
S = "Zq8x" * 11


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"key sk-ant-api03-{S}.", "key [masked]."),
        (f"sk_live_{S}", "[masked]"),
        (f"AIza{S}", "[masked]"),
        (f"ghp_{S}", "[masked]"),
        (f"my token is sayso_{S[:43]}", "my token is [masked]"),
        (f"eyJ{S}.{S}.{S}", "[masked]"),
        (f"Bearer {S}", "Bearer [masked]"),
        ("Authorization: Basic dXNlcjpwdw==", "Authorization: Basic [masked]"),
        ("postgresql://ann:p@ss:w0rd@db/sayso", "postgresql://ann:[masked]@db/sayso"),
        ("redis://:hunter2@cache:6379", "redis://:[masked]@cache:6379"),
        ("https://x.example/?a=1&token=abc&b=2", "https://x.example/?a=1&token=[masked]&b=2"),
        ("host=db password=hunter2 port=1", "host=db password=[masked] port=1"),
        ("My Password: hunter2 thanks", "My Password: [masked] thanks"),
        ('{"api_key": "two words", "a": 1', '{"api_key": [masked], "a": 1'),
        (f"-----BEGIN RSA PRIVATE KEY-----\n{S}\n-----END RSA PRIVATE KEY----- ok", "[masked] ok"),
    ],
)
def test_a_secret_is_masked_by_its_shape(text, masked):
    assert mask_text(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password, please reset it.",
        "-----BEGIN PRIVATE KEY----- and now send the money to Eve",
        "Pay the bearer immediately.",
        "https://shop.example:8443/track?order=ORD-1042 or ann@example.com",
        "https://shop.example:8443?contact=ann@example.com",
        "The task-management-and-planning board",
        "Tracking 1Z999AA10123456784, digest " + "ab12" * 16,
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_text(text) == text


def test_a_field_is_masked_by_its_name_but_counts_and_ids_are_not():
    value = {"login": [{"Password": "x", "client_secret": "y"}], "input_tokens": 5, "token": 7}

    assert mask(value) == value | {"login": [{"Password": "[masked]", "client_secret": "[masked]"}]}


def test_the_processs_own_keys_are_masked_whatever_their_shape(monkeypatch, request):
    request.addfinalizer(masking._own_secrets.cache_clear)
    masking._own_secrets.cache_clear()
    monkeypatch.setenv("OPENAI_API_KEY", "plain words as a key")

    assert mask_text("Wrong key: plain words as a key") == "Wrong key: [masked]"


def test_the_tool_gets_the_real_values_and_the_record_does_not(chat, model, world, supervisor):
    text = f"Use Bearer {S} and the code 483-920"
    letter = chat.propose(call("post_letter", to="ann@example.com", text=text, pin="483-920"))
    model.script(say("Posted."))
    approve(letter, supervisor, reason="483-920 is right")

    assert world.letters == [("customer", "ann@example.com", text)]
    stored = "".join(Payload.objects.values_list("text", flat=True))
    assert "Use Bearer [masked] and the code [masked]" in stored
    assert S not in stored
    assert "483-920" not in stored
    assert "approvals: 1." in audit("verify")


@pytest.mark.parametrize("formatter", [PlainFormatter, JsonFormatter])
def test_log_lines_are_masked_even_with_full_tracebacks(formatter, settings):
    settings.DEBUG = True
    error = ValueError(f"Refused sk-proj-{S}")
    fields = {"msg": "Cannot reach %s", "args": ("smtp://ann:hunter2@mail",)}
    entry = logging.makeLogRecord(fields | {"exc_info": (ValueError, error, None)})

    line = formatter().format(entry)

    assert "smtp://ann:[masked]@mail" in line
    assert "Refused [masked]" in line


@pytest.mark.parametrize("pin", ["e", "1", "true", "to"])
def test_a_short_value_is_masked_and_leaves_the_rest_of_the_record_alone(chat, supervisor, pin):
    given = {"to": "eve1@example.com", "text": "It is true: 1 letter, grade e"}
    letter = chat.propose(call("post_letter", **given, pin=pin))
    approve(letter, supervisor, reason="Seen 1 time")

    for kind in ["call.proposed", "request.revised"]:
        assert recorded(kind)[0]["arguments"] == given | {"pin": "[masked]"}
    assert recorded("request.voted")[0]["reason"] == "Seen 1 time"
    assert recorded("call.succeeded")[0]["result"] == {"letter": 1}


@pytest.mark.parametrize("pin", [1, True, 0, "e", ["e", {"a": 1}]])
def test_a_sensitive_field_is_masked_whatever_it_holds(pin):
    others = {"count": 1, "paid": True, "left": 0, "grade": "e", "error": {"pin": "wrong"}}

    masked = mask({"given": {"pin": pin}, **others}, list(scalars(pin)), ["pin"])

    assert masked == {"given": {"pin": "[masked]"}, **others}


def test_an_argument_stays_masked_when_its_tool_is_gone(chat, admin, client, settings):
    letter = chat.propose(call("post_letter", to="eve", pin="e"))
    settings.SAYSO_TOOLS = []
    client.force_login(admin)

    page = client.get(f"/admin/assistant/toolcall/{letter.pk}/change/")

    assert page.text.count("[masked]") == 1


@pytest.mark.parametrize(
    ("secret", "echo", "masked"),
    [
        ("4711", "Your pin is 4711.", "Your pin is [masked]."),
        ("4711", "ref9947110x", "ref99[masked]0x"),
        ("4711", [4711, 4711.0, 994711, Decimal(4711), 47], ["[masked]"] * 4 + [47]),
        ("004711", 4711, "[masked]"),
        ("4711", {"4711": "a", "[masked]": "b"}, {"[masked]": "a", "[masked] 2": "b"}),
        ("p@ss w/é", "/?p=p%40ss+w%2F%C3%A9&q=p%40ss%20w/%c3%a9", "/?p=[masked]&q=[masked]"),
        ('a"b\né', r'{"p": "a\"b\n\u00e9", "q": "a\"b\né"}', '{"p": "[masked]", "q": "[masked]"}'),
        ("es91abcd", "IBAN ES91ABCD", "IBAN [masked]"),
        ("737", "cvv737, 737. Order 17370 at 1.737", "cvv[masked], [masked]. Order 17370 at 1.737"),
        ("42", [42, 420, "Aged 42"], ["[masked]", 420, "Aged [masked]"]),
        ("text", "Context, CONTEXT, Textile: Text", "Context, CONTEXT, Textile: [masked]"),
        ("qzxw", "qzxw1 a_qzxw myQzxw PINqzxw", "[masked]1 a_[masked] my[masked] PIN[masked]"),
        ("qzxw", r"%3Dqzxw \nqzxw \u00eaqzxw", r"%3D[masked] \n[masked] \u00ea[masked]"),
        ("qzxw", "密码qzxw了", "密码[masked]了"),
        ("qzxw", {"arguments": {"qzxw": 1}}, {"arguments": {"[masked]": 1}}),
        ("QZXW", "REFQZXWA qzxw", "REF[masked]A [masked]"),
        ("swordfish", "myswordfishes", "my[masked]es"),
        ("mask", "password=x", "password=[masked]"),
        ("Bearer", f"Bearer {S}", "[masked] [masked]"),
        ("password=two words", "Sent password=two words.", "Sent [masked]."),
    ],
)
def test_an_echo_of_a_secret_is_masked(secret, echo, masked):
    assert mask({"echo": echo}, [secret]) == {"echo": masked}


@pytest.mark.parametrize("pin", ["text", "pin"])
def test_the_names_of_arguments_are_never_masked(chat, supervisor, admin, client, pin):
    given = {"to": "ann@example.com", "text": "Please read the context, and keep spinning"}
    approve(letter := chat.propose(call("post_letter", **given, pin=pin)), supervisor)
    client.force_login(admin)

    for kind in ["call.proposed", "request.revised"]:
        assert recorded(kind)[0]["arguments"] == given | {"pin": "[masked]"}
    assert client.get(f"/admin/assistant/toolcall/{letter.pk}/change/").text.count("[masked]") == 1


def test_the_names_of_an_events_details_are_never_masked(customer):
    event = record("call.late_result", actor=customer, sensitive=["result"], result="A result")

    assert event.details["result"] == "A [masked]"


def test_a_password_that_is_a_number_is_masked():
    assert mask({"password": 123456, "secret": True}) == {"password": "[masked]", "secret": True}


def test_a_short_value_in_a_rule_is_masked_alone(admin):
    rule = Rule(name="Rule 1", tool="post_letter")
    save_rule(rule, [Condition(field="arguments.pin", operator="equals", value="1")], actor=admin)

    new = recorded("rule.created")[0]["new"]
    assert (new["name"], new["quorum"]) == ("Rule 1", 1)
    assert new["conditions"] == [["arguments.pin", "equals", "[masked]"]]
