from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from assistant.helpdesk.models import Ticket
from assistant.tools import Arguments, Context, read_tool
from assistant.tools.tool import Json

# The local model tells a user the translation of these, so that addresses the user.
NO_BUTTON = gettext_noop("No button can be shown here. Offer to open a ticket instead.")
HANDED_OVER = gettext_noop(
    "Staff already have this conversation. To write to them, the user chooses the support team "
    "above the message box."
)
BUTTON_SHOWN = gettext_noop(
    "A button is now shown below. Staff are told only once the user presses it."
)


@read_tool(title=_("Offer a person"), visitors=True)
def offer_a_person(context: Context, arguments: Arguments) -> Json:
    """Shows the user a button that reaches a member of staff. Use when the user asks for a human,
    or when you cannot help. Do not use to open a ticket. Returns what to tell the user.

    Examples: "Let me speak to an agent", "Is there a real person there?", "Quiero hablar con
    alguien"
    """
    if not context.conversation_id:
        return {"for_model": NO_BUTTON}
    handover = Ticket.objects.filter(conversation=context.conversation_id, is_handover=True)
    is_handed_over = handover.exclude(status=Ticket.Status.CLOSED).exists()
    return {"for_model": HANDED_OVER if is_handed_over else BUTTON_SHOWN}
