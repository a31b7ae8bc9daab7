"""The tools of the parts that are switched on. Their docstrings are what the model reads."""

from django.conf import settings

if "articles" in settings.SAYSO_HELPDESK:
    from assistant.helpdesk.tools.articles import read_article, search_knowledge_base
if "email" in settings.SAYSO_HELPDESK:
    from assistant.helpdesk.tools.email import send_email
if "orders" in settings.SAYSO_HELPDESK:
    from assistant.helpdesk.tools.orders import get_invoice, get_order_status, list_recent_orders
    from assistant.helpdesk.tools.pasted_invoices import read_pasted_invoice
if "refunds" in settings.SAYSO_HELPDESK:
    from assistant.helpdesk.tools.refunds import issue_refund
if "tickets" in settings.SAYSO_HELPDESK:
    from assistant.helpdesk.tools.handover import offer_a_person
    from assistant.helpdesk.tools.tickets import create_ticket, get_ticket_status

__all__ = [
    "create_ticket",
    "get_invoice",
    "get_order_status",
    "get_ticket_status",
    "issue_refund",
    "list_recent_orders",
    "offer_a_person",
    "read_article",
    "read_pasted_invoice",
    "search_knowledge_base",
    "send_email",
]
