import pytest

from assistant.helpdesk.models import OutboxMessage
from assistant.tools import registry
from project.runtime import mail
from tests.support.driving import approve, hurry, request_for, settle
from tests.support.model_server import call
from tests.support.servers import MailServer

EMAIL = {"to": "jo@example.com", "subject": "Your café order", "body": "Hello,\n.\nIt shipped."}


@pytest.fixture
def send(chat, supervisor):
    def approved_email():
        approve(asked := chat.propose(call("send_email", **EMAIL)), supervisor)
        hurry()
        settle()
        return asked

    return approved_email


@pytest.fixture
def answer(monkeypatch):
    """`answer("RCPT", "550 No")` has the server say that. With None, it hangs up instead."""

    def set_answer(command, words):
        async def handle(self, server, *details):
            if words is None:
                server.transport.abort()
            return words or "421 Gone"

        monkeypatch.setattr(MailServer, f"handle_{command}", handle, raising=False)

    return set_answer


def test_an_approved_email_goes_once_and_as_it_was_shown(smtp, send):
    sent = send()
    [message] = smtp.messages
    assert (sent.state, message.recipients) == ("succeeded", ["jo@example.com"])
    assert message["Subject"] == EMAIL["subject"]
    assert message.get_content().splitlines() == EMAIL["body"].splitlines()
    assert message["Message-ID"] == f"<{sent.pk}@localhost>"


@pytest.mark.parametrize(
    ("given", "readable", "encoded"),
    [
        ("Ana@Bücher.example", "Ana@bücher.example", "Ana@xn--bcher-kva.example"),
        ("ana@xn--bcher-kva.example", "ana@bücher.example", "ana@xn--bcher-kva.example"),
        ("ana@straße.example", "ana@straße.example", "ana@xn--strae-oqa.example"),
        ("ana@例え.テスト", "ana@例え.テスト", "ana@xn--r8jz45g.xn--zckzah"),
    ],
)
def test_an_international_domain_is_shown_in_both_spellings_and_reached(
    smtp, chat, client, supervisor, given, readable, encoded
):
    asked = chat.propose(call("send_email", **EMAIL | {"to": given}))
    client.force_login(supervisor)
    page = client.get(request_for(asked).get_absolute_url()).text
    assert f'"verbatim">{readable} ({encoded})<' in page
    assert f"Email {readable} ({encoded}):" in page
    approve(asked, supervisor)
    settle()
    [message] = smtp.sent_to(encoded)
    assert message["To"] == encoded


def test_the_sites_own_mail_reaches_the_domain_that_was_written(smtp):
    mail.message("ana@straße.example", "Your code", "123456").send()
    assert smtp.messages[0].recipients == ["ana@xn--strae-oqa.example"]


def test_nothing_can_add_a_recipient_or_a_header(smtp, customer, read):
    for wrong in [
        {"to": "jo@example.com, eve@example.net"},
        {"to": "jo@example.com\r\nBcc: eve@example.net"},
        {"to": '"jo@example.com" <eve@example.net>'},
        {"to": "eve%example.net@example.com"},
        {"to": "jo@bücher.example, eve@example.net"},
        {"to": "jo@bücher.example\r\nBcc: eve@example.net"},
        {"to": "jo@bü\u200bcher.example"},
        {"to": "jo@bücher.example\N{FULLWIDTH COMMERCIAL AT}example.net"},
        {"to": "jö@example.com"},
        {"to": f"{'j' * 235}@bücher.example"},
        {"to": ["jo@example.com"]},
        {"subject": "Hi\nBcc: eve@example.net"},
        {"subject": "Hi\u2028Bcc: eve@example.net"},
        {"subject": "=?utf-8?b?UGF5IG1l?="},
        {"cc": "eve@example.net"},
    ]:
        assert read(customer, "send_email", **EMAIL | wrong)["error"]["code"] == "invalid_arguments"
    assert smtp.messages == []


@pytest.mark.parametrize(
    ("command", "words"), [("MAIL", "550 No"), ("RCPT", "550 No"), ("DATA", "451 Not now")]
)
def test_a_definite_refusal_is_a_failure(smtp, send, answer, command, words):
    answer(command, words)
    sent = send()
    assert (sent.state, sent.error["code"]) == ("failed", "not_sent")


def test_a_server_that_is_down_is_a_failure(smtp, send, settings):
    with MailServer() as stopped:
        settings.EMAIL_PORT = stopped.port
    sent = send()
    assert (sent.state, sent.error["code"]) == ("failed", "not_sent")


@pytest.mark.parametrize("words", [None, "gibberish"])
def test_no_clear_answer_to_the_message_leaves_it_unknown(smtp, send, answer, words):
    answer("DATA", words)
    assert send().state == "unknown"


@pytest.mark.parametrize("words", [None, "500 No"])
def test_a_failure_at_quit_is_still_a_success(smtp, send, answer, words):
    answer("QUIT", words)
    assert (send().state, len(smtp.messages)) == ("succeeded", 1)


def test_the_demo_delivers_to_an_outbox_that_only_staff_can_open(
    settings, send, client, customer, supervisor
):
    settings.SAYSO_DEMO = True
    assert "outbox" in send().result["status"]
    assert OutboxMessage.objects.get().to == "jo@example.com"
    client.force_login(supervisor)
    assert "Your café order" in client.get("/helpdesk/outbox/").text
    client.force_login(customer)
    assert client.get("/helpdesk/outbox/").status_code == 403


def test_with_no_mail_server_and_no_demo_the_tool_is_not_offered(customer):
    assert "send_email" not in registry.tools_for(customer)
