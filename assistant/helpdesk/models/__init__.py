from assistant.helpdesk.models.articles import Article, Passage, Term
from assistant.helpdesk.models.demo_mailbox import OutboxMessage
from assistant.helpdesk.models.orders import FormerNumber, Invoice, Order, OrderLine, Refund
from assistant.helpdesk.models.stripe import Transfer
from assistant.helpdesk.models.tickets import Reply, Ticket
from assistant.helpdesk.models.uploads import ColumnMapping, Upload

__all__ = [
    "Article",
    "ColumnMapping",
    "FormerNumber",
    "Invoice",
    "Order",
    "OrderLine",
    "OutboxMessage",
    "Passage",
    "Refund",
    "Reply",
    "Term",
    "Ticket",
    "Transfer",
    "Upload",
]
