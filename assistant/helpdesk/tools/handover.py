from django.utils.translation import gettext_lazy as _

from assistant.tools import Arguments, Context, read_tool
from assistant.tools.tool import Json


@read_tool(title=_("Offer a person"), visitors=True)
def offer_a_person(context: Context, arguments: Arguments) -> Json:
    """Shows the user a button that reaches a member of staff. Use when the user asks for a human,
    or when you cannot help. Do not use to open a ticket. Returns what to tell the user.

    Examples: "Let me speak to an agent", "Is there a real person there?", "Quiero hablar con
    alguien"
    """
    return {
        "for_model": "A button is now shown below. Staff are told only once the user presses it."
    }
