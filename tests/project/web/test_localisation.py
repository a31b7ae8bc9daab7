import re
from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth.models import Group
from django.test import Client
from django.utils import timezone

from approvals.models import ApprovalRequest, Rule
from assistant.chat import actions
from assistant.helpdesk import staff_reply_mail
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Order
from assistant.loop import budget
from assistant.models import Spend
from assistant.profiles import language_models
from assistant.providers.base import Request, Status
from assistant.providers.local.model import CANNOT_RUN
from assistant.providers.local.weights import CannotRunError
from assistant.tools import executor, registry
from project.accounts.entrance import codes
from project.accounts.models import User
from project.audit.models import Payload
from project.notifications import channels
from project.runtime import outbox
from project.runtime.models import Message
from project.web import localisation
from tests.support.driving import add_rule, reject, request_for
from tests.support.model_server import call, fail, say
from tests.support.pages import words

# Their dates differ at every moment, so at least one of them differs from the site's.
FAR_APART = ["Pacific/Kiritimati", "Pacific/Pago_Pago"]
REFUND = call("issue_refund", order_id="ORD-7", amount=1250.5, reason="Llegó roto")
TICKET = call("create_ticket", subject="Lámpara", description="Llegó rota")


def browser(user=None, language="es-MX,es;q=0.9,en;q=0.8", zone="America/Mexico_City"):
    client = Client(headers={"Accept-Language": language})
    client.cookies[localisation.ZONE_COOKIE] = zone
    if user:
        client.force_login(user)
    return client


def stored(user):
    return User.objects.values_list("language", "time_zone").get(pk=user.pk)


def page_of(chat):
    return f"/conversations/{chat.conversation.pk}/"


@pytest.fixture
def order(customer):
    return Order.objects.create(
        external_id="ORD-7",
        tenant=customer.tenant,
        status="Shipped",
        placed_on="2026-01-02",
        total="2000.00",
    )


@pytest.mark.parametrize(("asked", "given"), [("es-AR", "es"), ("fr,es;q=0.5", "es"), ("de", "en")])
def test_the_browser_picks_the_language(db, asked, given):
    response = browser(language=asked).get("/accounts/login/")
    assert f'<html lang="{given}">' in response.text
    assert ("Iniciar sesión" in response.text) == (given == "es")
    assert "Accept-Language" in response["Vary"]


def test_a_visit_keeps_the_language_and_zone_on_the_account(customer):
    browser(customer).get("/")
    assert stored(customer) == ("es", "America/Mexico_City")
    browser(customer, language="en", zone="").get("/")
    assert stored(customer) == ("en", "America/Mexico_City")


def test_a_chosen_language_follows_the_person_to_another_browser(customer):
    chosen = browser(customer, language="en").post("/language/", {"language": "es"}, follow=True)
    assert '<html lang="es">' in chosen.text
    assert '<html lang="es">' in browser(customer, language="en").get("/").text


@pytest.mark.parametrize("zone", ["Mars/Olympus", "undefined", "America", "x" * 300])
def test_an_unknown_zone_gives_way_to_the_sites(auditor, settings, zone):
    settings.TIME_ZONE = "Asia/Tokyo"
    assert "Asia/Tokyo" in browser(auditor, zone=zone).get("/audit/events/").text
    assert stored(auditor) == ("es", "")


def test_a_refund_reads_in_spanish_in_chat_queue_and_audit(chat, order, supervisor, auditor):
    chat.ask("¿Dónde está ORD-7?", call("get_order_status", order_id="ORD-7"), say("En camino."))
    refund = chat.propose(REFUND, "Reembolsa 1250,50 de ORD-7")
    waiting = words(browser(chat.user).get(page_of(chat)))
    assert "ID del pedido ORD-7 Estado enviado" in waiting
    assert "1250.50 USD" in waiting
    assert "Falta que un supervisor lo apruebe. Aún no se ha realizado." in waiting

    request = browser(supervisor).get(request_for(refund).get_absolute_url())
    assert "1250.50 USD" in words(request)
    assert re.search(r"Total del pedido ?2000\.00", words(request))
    assert request_for(refund).current.digest in request.text

    chat.model.script(say("Lo siento."))
    reject(refund, supervisor, "Fuera de plazo")
    assert "No se realizó. Motivo: Fuera de plazo" in words(browser(chat.user).get(page_of(chat)))

    log = words(browser(auditor, zone="Asia/Kolkata").get("/audit/"))
    proposed = Payload.objects.get(event__kind="call.proposed", event__call_id=refund.pk).event.at
    assert "Hora (Asia/Kolkata)" in log
    assert f"{proposed + timedelta(hours=5.5):%H:%M:%S}" in log
    assert "Rechazada" in log


def test_the_model_is_told_to_answer_in_the_users_language_and_reads_no_translation(chat, order):
    browser(chat.user).get("/")
    chat.ask("¿Y ORD-9?", call("get_order_status", order_id="ORD-9"), say("No existe."))
    seen = chat.model.requests[-1]
    assert "in the user's language" in seen.system
    assert "No order ORD-9 was found" in seen.history[-1][1]
    assert "No se encontró en esta cuenta." in browser(chat.user).get(page_of(chat)).text


def test_a_notice_is_in_each_readers_language_and_english_in_the_record(chat, auditor, api):
    browser(chat.user).get("/")
    chat.ask("Hola", fail(404))
    english, spanish = "does not know the chosen model", "no conoce el modelo elegido"
    assert spanish in browser(chat.user).get(page_of(chat)).text
    assert english in browser(auditor, language="en").get(page_of(chat)).text
    assert english in Payload.objects.get(event__kind="turn.failed").text
    reply = api(chat.user, "get", page_of(chat).rstrip("/"), **{"Accept-Language": "es"})
    assert spanish in reply.json()["messages"][-1]["text"]


@pytest.mark.parametrize(
    ("text", "spanish", "english"),
    [("x" * 11, "demasiado largo", "too long"), ("Hola", "demasiado rápido", "too quickly")],
)
def test_a_limit_is_spanish_for_the_user_alone(chat, api, settings, text, spanish, english):
    settings.SAYSO_MAX_MESSAGE_CHARACTERS, settings.SAYSO_MESSAGES_PER_MINUTE = 10, 1
    chat.send("Uno")
    path = f"{page_of(chat)}messages"
    refusal = api(chat.user, "post", path, {"text": text}, **{"Accept-Language": "es"}).json()
    assert spanish in refusal["detail"]
    assert refusal["code"] in ("invalid", "limit_reached")
    assert english in Payload.objects.get(event__kind="limit.reached").text


def test_a_stop_pressed_in_spanish_is_stored_in_english(chat):
    chat.send("Hola")
    with localisation.using("es"):
        actions.stop(chat.conversation, actor=chat.user)
    assert chat.shown[-1] == "You stopped this answer."


def test_the_local_models_progress_is_translated(customer):
    language_models._report(Status.preparing("Loading %(model)s.", model="SmolLM2"))
    assert "Cargando SmolLM2." in browser(customer).get("/").text


def test_why_the_local_model_cannot_run_is_translated(customer):
    reason = CannotRunError("It could not be loaded (%(cause)s).", cause="100% full").status
    language_models._report(Status.unavailable(CANNOT_RUN, model="SmolLM2", reason=reason))
    assert "aquí. No se pudo cargar (100% full). Para usar" in browser(customer).get("/").text


def test_our_roles_and_permissions_are_translated_and_a_teams_own_groups_are_not(admin):
    Group.objects.create(name="Orders")
    page = words(browser(admin).get(f"/admin/accounts/user/{admin.pk}/change/"))
    for name in ["Supervisores", "Auditores", "Orders", "Puede aprobar y rechazar solicitudes"]:
        assert name in page
    assert "Can " not in page


def test_a_tool_runs_in_the_sites_language_and_zone_whoever_is_looking():
    def look():
        return str(tool.title), timezone.get_current_timezone_name()

    tool = registry.get("issue_refund")
    with localisation.using("es", "Europe/Madrid"):
        assert look() == ("Reembolsar un pedido", "Europe/Madrid")
        assert executor.within_deadline(tool, User(), look) == ("Refund an order", "UTC")


def test_each_approver_is_emailed_in_their_own_language(
    chat, smtp, settings, supervisor, supervisor2
):
    settings.SAYSO_PUBLIC_URL = "https://help.example.com"
    browser(supervisor).get("/approvals/")
    chat.propose(TICKET)
    Message.objects.update(due_at=timezone.now())
    outbox.deliver(channels.EMAIL)
    [spanish], [english] = smtp.sent_to(supervisor.email), smtp.sent_to(supervisor2.email)
    assert spanish["Subject"].strip() == "[Sayso] Se necesita aprobación: Abrir un ticket"
    assert "Inicia sesión para ver los detalles" in spanish.get_content()
    assert english["Subject"] == "[Sayso] Approval needed: Open a ticket"


def test_a_customers_emails_are_in_their_language(chat, smtp, supervisor):
    browser(chat.user).get("/")
    tickets.reply(tickets.hand_over(chat.conversation, actor=chat.user), "Hola", actor=supervisor)
    outbox.deliver(staff_reply_mail.KIND)
    assert "de nuestro equipo de soporte, escribió" in smtp.messages[-1].get_content()

    chat.user.tenant.email = "ana@example.com"
    chat.user.tenant.save()
    browser().post("/accounts/code/", {"email": "ana@example.com"})
    outbox.deliver(codes.MAIL)
    assert smtp.messages[-1]["Subject"] == "Tu código para Sayso"


@pytest.mark.parametrize("zone", FAR_APART)
def test_spending_is_counted_by_the_sites_day(customer, model, settings, zone):
    with localisation.using(zone=zone):
        budget.Meter(customer, settings.SAYSO_MODEL, Request(system="Hi", tools=[], turns=[]))
    assert Spend.objects.get().day == datetime.now(UTC).date()


@pytest.mark.parametrize("zone", FAR_APART)
def test_a_daily_cap_starts_afresh_at_the_sites_midnight_only(chat, zone):
    add_rule(tool="create_ticket", outcome=Rule.Outcome.AUTOMATIC, daily_cap=1)
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    with localisation.using(zone=zone):
        chat.ask("Uno", call("create_ticket", subject="Uno", description="Uno"), say("Hecho."))
        ApprovalRequest.objects.update(created_at=midnight - timedelta(seconds=1))
        chat.ask("Dos", call("create_ticket", subject="Dos", description="Dos"), say("Hecho."))
        ApprovalRequest.objects.filter(call=chat.calls[1]).update(created_at=midnight)
        chat.ask("Tres", call("create_ticket", subject="Tres", description="Tres"))
    assert [made.state for made in chat.calls] == ["succeeded", "succeeded", "awaiting_approval"]


@pytest.mark.parametrize("zone", FAR_APART)
def test_audit_days_and_exports_are_the_same_for_every_reader(chat, auditor, zone):
    chat.propose(TICKET)
    today = datetime.now(UTC).date()
    days = {"since": today, "until": today}
    abroad, at_home = browser(auditor, zone=zone), browser(auditor, language="en", zone="UTC")
    assert "Abrir un ticket" in abroad.get("/audit/", days).text
    overview = abroad.get("/audit/overview/", days).text
    assert "Días según UTC" in overview
    assert f"since={today}&amp;until={today}" in overview
    assert not re.search(r'="[\d.]*\d,\d+%?"', overview)
    first, second = (
        b"".join(
            client.post("/audit/export/", {"format": "csv"}, query_params=days).streaming_content
        )
        for client in (abroad, at_home)
    )
    assert b"create_ticket" in first
    assert first == second
