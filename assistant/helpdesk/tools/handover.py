from django.utils.translation import gettext_lazy as _

from assistant.helpdesk.models import Ticket
from assistant.tools import Arguments, Context, read_tool
from assistant.tools.tool import Json


@read_tool(title=_("Offer a person"), visitors=True)
def offer_a_person(context: Context, arguments: Arguments) -> Json:
    """Shows the user a button that reaches a member of staff. Use when the user asks for a human,
    or when you cannot help. Do not use to open a ticket. Returns what to tell the user.

    Examples: "Let me speak to an agent", "Is there a real person there?", "Quiero hablar con
    alguien"
    """
    if not context.conversation_id:
        return {"for_model": "No button can be shown here. Offer to open a ticket instead."}
    handover = Ticket.objects.filter(conversation=context.conversation_id, is_handover=True)
    if handover.exclude(status=Ticket.Status.CLOSED).exists():
        return {
            "for_model": "Staff already have this conversation. To write to them, the user chooses "
            "the support team above the message box."
        }
    return {
        "for_model": "A button is now shown below. Staff are told only once the user presses it."
    }
