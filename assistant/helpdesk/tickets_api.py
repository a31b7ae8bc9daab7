"""Tickets in the API. Each person sees what the ticket's page would show them."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import NAMESPACE_OID, UUID, uuid5

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, File, Header, Router, Schema, UploadedFile
from ninja.pagination import paginate

from assistant.attachments import serving, uploads
from assistant.attachments.serving import AttachmentOut
from assistant.chat import access as chat_access
from assistant.helpdesk import access, ids
from assistant.helpdesk.actions import tickets
from assistant.helpdesk.models import Reply, Ticket
from project.accounts.bearer import BearerToken
from project.accounts.models import Scope
from project.accounts.request_types import SignedInRequest

router = Router(tags=["Tickets"], auth=BearerToken(Scope.TICKETS))


class HandoverOut(Schema):
    ticket: str


class ReplyIn(Schema, extra="forbid"):
    text: str = ""
    attachments: list[UUID] = Field([], description="Ids of files that you have uploaded.")


class ReplyOut(Schema):
    id: int
    role: Literal["staff", "customer"]
    author: str = Field(description="Customers get only the first name of staff. It may be empty.")
    text: str
    created_at: datetime
    attachments: list[AttachmentOut]

    @staticmethod
    def resolve_attachments(reply: Reply) -> list[AttachmentOut]:
        return [AttachmentOut.of(file) for file in reply.files.all()]

    @staticmethod
    def resolve_role(reply: Reply) -> str:
        return "staff" if reply.is_from_staff else "customer"

    @staticmethod
    def resolve_author(reply: Reply, context: dict[str, Any]) -> str:
        return access.author_name(context["request"].user, reply)


class TicketOut(Schema):
    id: str
    status: Ticket.Status
    subject: str
    requester: str
    is_handover: bool
    created_at: datetime
    status_since: datetime

    @staticmethod
    def resolve_id(ticket: Ticket) -> str:
        return str(ticket)

    @staticmethod
    def resolve_subject(ticket: Ticket, context: dict[str, Any]) -> str:
        return access.title(context["request"].user, ticket)

    @staticmethod
    def resolve_requester(ticket: Ticket) -> str:
        return str(ticket.requester)


class ThreadOut(TicketOut):
    description: str
    conversation_id: UUID | None = Field(description="Null unless you may read it.")
    replies: list[ReplyOut]

    @staticmethod
    def resolve_conversation_id(ticket: Ticket, context: dict[str, Any]) -> UUID | None:
        readable = chat_access.read(context["request"].user, tickets=ticket)
        return readable.pk if readable else None

    @staticmethod
    def resolve_replies(ticket: Ticket) -> QuerySet[Reply]:
        return access.replies(ticket)


@router.get("/tickets", response=list[TicketOut])
@paginate
def list_tickets(request: SignedInRequest, status: Ticket.Status | None = None) -> QuerySet[Ticket]:
    """Oldest first. Staff get everyone's, and a customer their own account's."""
    rows = access.tickets(request.user).select_related("requester", "conversation").order_by("pk")
    return rows.filter(status=status) if status else rows


@router.get("/tickets/{ticket_id}", response=ThreadOut)
def read_ticket(request: SignedInRequest, ticket_id: str) -> Ticket:
    return get_object_or_404(access.tickets(request.user), pk=ids.ticket_pk(ticket_id))


@router.post("/tickets/{ticket_id}/replies", response={201: ReplyOut})
def add_reply(
    request: SignedInRequest,
    ticket_id: str,
    body: ReplyIn,
    key: Annotated[str, Header(alias="Idempotency-Key", max_length=255)] = "",
) -> Reply:
    """As its requester or as staff. Sending a key again stores nothing new."""
    ticket, as_uuid = read_ticket(request, ticket_id), uuid5(NAMESPACE_OID, key) if key else None
    made = tickets.reply(
        ticket, body.text, actor=request.user, key=as_uuid, attachments=body.attachments
    )
    return access.replies(ticket).get(pk=made.pk)


@router.post("/tickets/{ticket_id}/attachments", response={201: AttachmentOut}, url_name="attach")
def attach_to_ticket(
    request: SignedInRequest, ticket_id: str, file: File[UploadedFile]
) -> AttachmentOut:
    """Upload a photo or a PDF. Send its id with a reply within a day."""
    read_ticket(request, ticket_id)
    return AttachmentOut.of(uploads.take(file, actor=request.user))


@router.get("/tickets/{ticket_id}/attachments/{uuid:attachment_id}")
def read_ticket_attachment(
    request: SignedInRequest, ticket_id: str, attachment_id: UUID
) -> HttpResponse:
    """The file itself."""
    files = access.files(read_ticket(request, ticket_id))
    return serving.response(get_object_or_404(files, pk=attachment_id))


@router.post("/tickets/{ticket_id}/close", response=ThreadOut)
def close_ticket(request: SignedInRequest, ticket_id: str) -> Ticket:
    """Closing it again changes nothing."""
    tickets.close(read_ticket(request, ticket_id), actor=request.user)
    return read_ticket(request, ticket_id)


@router.post(
    "/conversations/{uuid:conversation_id}/handover",
    response=HandoverOut,
    auth=BearerToken(Scope.CHAT),
)
def hand_over(request: SignedInRequest, conversation_id: UUID) -> dict[str, str]:
    """Ask for a person. A conversation has one such ticket, however often this is sent."""
    conversation = get_object_or_404(chat_access.conversations(request.user), pk=conversation_id)
    return {"ticket": str(tickets.hand_over(conversation, actor=request.user))}
