import re

from django.conf import settings
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop
from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from assistant.helpdesk import mail
from assistant.helpdesk.tools.arguments import Subject, TrimmedArguments
from assistant.tools import Context, ToolError, write_tool
from assistant.tools.tool import Json
from project.core import addresses

LONGEST_ADDRESS = 254
# Narrower than the standard, whose quotes, comments and routes can hide where mail goes.
PLAIN_ADDRESS = re.compile(
    r"[\w+'&-]+(\.[\w+'&-]+)*@([a-z0-9][a-z0-9-]{0,62}\.)+[a-z][a-z0-9-]{1,62}",
    re.ASCII | re.IGNORECASE,
)


class Email(TrimmedArguments):
    to: str = Field(
        max_length=LONGEST_ADDRESS,
        description=gettext_noop("One email address, as the user gave it."),
    )
    subject: Subject
    body: str = Field(
        min_length=1, max_length=20_000, description=gettext_noop("The message, as plain text.")
    )

    @field_validator("to")
    @classmethod
    def is_one_address(cls, to: str) -> str:
        if not PLAIN_ADDRESS.fullmatch(to := addresses.in_ascii(to)) or len(to) > LONGEST_ADDRESS:
            raise PydanticCustomError(
                "address", gettext_noop("Give exactly one plain email address")
            )
        mailbox, domain = to.split("@")
        return f"{mailbox}@{domain.lower()}"

    @field_validator("subject")
    @classmethod
    def reads_as_written(cls, subject: str) -> str:
        # A mail program would decode it into words that no reviewer saw.
        if re.search(r"=\?.*\?[bq]\?", subject, re.IGNORECASE):
            raise PydanticCustomError(
                "encoded_word", gettext_noop("Write it as plain text, not MIME-encoded")
            )
        return subject


@write_tool(
    title=_("Send an email"),
    permitted=lambda user: mail.is_available(),
    summary=lambda email, facts: (
        _("Email %(to)s: “%(subject)s”")
        % {"to": addresses.in_both(email.to), "subject": email.subject}
    ),
    guarded=("to",),
    template="assistant/helpdesk/calls/email.html",
)
def send_email(context: Context, arguments: Email) -> Json:
    """Sends an email to one address, once staff approve. Use when the user asks to email something
    and gives the address. Do not use for replying in this chat. Returns whether it was sent.

    Examples: "Mail my landlord about this", "Forward a message to this address", "Escribe un
    correo a mi hermana"
    """
    try:
        mail.send(**arguments.model_dump(), key=str(context.call_id), user=context.user)
    except mail.NotSentError as error:
        raise ToolError("not_sent", f"The email was not sent. {error}") from error
    if settings.SAYSO_SENDS_MAIL:
        return {"status": "sent", "to": arguments.to}
    return {"status": "delivered to the demo's outbox, not to a real mailbox", "to": arguments.to}
