from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop
from pydantic import Field

from assistant.helpdesk import access, ids
from assistant.helpdesk.models import Ticket
from assistant.helpdesk.ticket_events import announce
from assistant.helpdesk.ticket_news import Topic, tell_supervisors
from assistant.helpdesk.tools.arguments import Subject, TicketId, TrimmedArguments
from assistant.tools import Arguments, Context, Effect, ToolError, read_tool, write_tool
from assistant.tools.tool import Json

LATEST_REPLIES = 3
REPLY_LENGTH = 1500


class TicketArguments(Arguments):
    ticket_id: TicketId


@read_tool(title=_("Look up a ticket"), untrusted=("subject", "latest_replies.text"))
def get_ticket_status(context: Context, arguments: TicketArguments) -> Json:
    """Looks up one of the user's support tickets. Use when the user asks about a ticket and gives
    its id. Do not use for other ids. Returns its status, subject and latest replies.

    Examples: "Has support answered my case?", "Is my issue resolved yet?", "¿En qué estado está mi
    incidencia?"
    """
    pk = ids.ticket_pk(arguments.ticket_id)
    ticket = pk and access.own_tickets(context.user).filter(pk=pk).first()
    if not ticket:
        raise ToolError(
            "not_found", f"No ticket {arguments.ticket_id} was found on this account. Check the id."
        )
    replies = [
        {
            "from": "staff" if reply.is_from_staff else "customer",
            "on": timezone.localdate(reply.created_at),
            "text": Truncator(reply.text).chars(REPLY_LENGTH),
        }
        for reply in ticket.replies.order_by("-pk")[:LATEST_REPLIES]
    ]
    return {
        **_summary(ticket),
        "opened_on": timezone.localdate(ticket.created_at),
        "latest_replies": replies[::-1],
    }


class NewTicket(TrimmedArguments):
    subject: Subject
    description: str = Field(
        min_length=1,
        max_length=20_000,
        description=gettext_noop("The problem, with the user's details."),
    )


@write_tool(
    title=_("Open a ticket"),
    effect=Effect.DATABASE,
    summary=lambda ticket, facts: _("Open the ticket “%(subject)s”") % {"subject": ticket.subject},
    template="assistant/helpdesk/calls/ticket.html",
)
def create_ticket(context: Context, arguments: NewTicket) -> Json:
    """Opens a support ticket, once staff approve. Use when the user asks for a ticket, makes a
    complaint or reports a problem that staff must fix. Do not use for how-to questions. Returns
    the new ticket's id.

    Examples: "This product is faulty, please report it", "Raise a case about my damaged item",
    "Quiero abrir una reclamación"
    """
    ticket = Ticket.objects.create(
        tenant_id=context.user.tenant_id,
        requester=context.user,
        conversation_id=context.conversation_id,
        subject=arguments.subject,
        description=arguments.description,
    )
    tell_supervisors(ticket, Topic.NEW)
    announce(ticket)
    return _summary(ticket)


def _summary(ticket: Ticket) -> Json:
    return {"ticket_id": str(ticket), "status": ticket.status, "subject": ticket.subject}
