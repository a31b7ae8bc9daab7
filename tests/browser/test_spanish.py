from playwright.sync_api import expect

from tests.support.model_server import call, say
from tests.support.pages import faults

IN_BOGOTA = {
    "locale": "es-CO",
    "timezone_id": "America/Bogota",
    "viewport": {"width": 390, "height": 844},
}


def test_a_refund_goes_through_chat_queue_and_audit_in_spanish(sign_in, model):
    refund = call("issue_refund", order_id="ORD-2001", amount=20.5, reason="Llegó rota")
    model.script(refund, say("Listo."))
    chat = sign_in("customer2", **IN_BOGOTA)
    chat.get_by_placeholder("Escribe un mensaje…").fill("Reembolsa 20,50 de ORD-2001")
    chat.get_by_role("button", name="Enviar", exact=True).click()
    card = chat.get_by_role("group", name="Reembolsar un pedido")
    expect(card).to_contain_text("Aún no se ha realizado.")
    assert chat.locator("time").first.get_attribute("datetime").endswith("-05:00")
    assert faults(chat) == []

    queue = sign_in("supervisor", "/approvals/", **IN_BOGOTA)
    queue.get_by_role("link", name="Reembolsar 20.50 USD").click()
    expect(queue.get_by_role("region", name="Lo que se hará")).to_contain_text("20.50 USD")
    assert faults(queue) == []
    queue.get_by_role("button", name="Aprobar", exact=True).click()
    expect(card).to_contain_text("Aprobado, aún sin pagar.")
    expect(chat.get_by_text("Listo.").first).to_be_visible()

    audit = sign_in("auditor", "/audit/", **IN_BOGOTA)
    audit.get_by_role("link", name="Reembolsar un pedido").first.click()
    expect(audit.locator("main")).to_contain_text("America/Bogota")
    audit.get_by_role("button", name="Cuenta:").click()
    audit.get_by_role("button", name="English").click()
    expect(audit.locator("html")).to_have_attribute("lang", "en")
    expect(audit.get_by_role("heading", name="Voted to approve")).to_be_visible()
