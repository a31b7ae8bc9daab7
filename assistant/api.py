from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext
from ninja import Field, File, Header, Query, Router, Schema, UploadedFile
from ninja.pagination import paginate
from pydantic import BaseModel

from assistant.attachments import sending, serving, uploads
from assistant.attachments.serving import AttachmentOut
from assistant.chat import access, actions, feedback, listing, paging
from assistant.chat.guards import check_owner
from assistant.chat.presenters.cards import Card, cards
from assistant.models import Assistant, Conversation, Entry, ToolCall
from assistant.models.calls import State
from assistant.profiles import access as assistants
from project.accounts.bearer import BearerToken
from project.accounts.models import Scope
from project.accounts.request_types import SignedInRequest

router = Router(tags=["Conversations"], auth=BearerToken(Scope.CHAT))

PAGE = 200
Role = Literal["user", "assistant", "notice", "staff", "to_staff"]
ROLES: dict[str, Role] = {
    Entry.Kind.USER: "user",
    Entry.Kind.MODEL: "assistant",
    Entry.Kind.NOTICE: "notice",
    Entry.Kind.STAFF: "staff",
    Entry.Kind.TO_STAFF: "to_staff",
}


class AssistantOut(Schema):
    id: int
    name: str
    description: str


class ConversationIn(Schema):
    assistant: int | None = Field(None, description="An id from /assistants; else the first.")


class MessageIn(Schema):
    text: str = ""
    attachments: list[UUID] = Field([], description="Ids of files that you have uploaded.")


# Clients poll for these, and a `Schema` costs several times as much to fill as a `BaseModel`.
class MessageOut(BaseModel):
    id: int
    role: Role
    text: str
    created_at: datetime
    attachments: list[AttachmentOut]
    call_id: UUID | None = Field(description="Of a supervisor's question, or of its answer.")

    @classmethod
    def of(cls, entry: Entry) -> Self:
        text = gettext(entry.text) if entry.kind == Entry.Kind.NOTICE else entry.text
        return cls(
            id=entry.pk,
            role=ROLES[entry.kind],
            text=text,
            created_at=entry.created_at,
            attachments=[AttachmentOut.of(file) for file in sending.of(entry)],
            call_id=entry.about,
        )


class Confirmation(Schema):
    digest: str


class CallOut(BaseModel):
    id: UUID
    tool: str
    state: State
    summary: str
    arguments: dict[str, Any]
    result: Any
    confirm: Confirmation | None = Field(
        None,
        exclude_if=lambda value: value is None,
        description="While its requester may confirm it.",
    )

    @classmethod
    def of(cls, card: Card) -> Self:
        call, digest = card.call, card.standing.to_confirm
        return cls(
            id=call.pk,
            tool=call.tool,
            state=State(call.state),
            summary=card.action.summary,
            arguments=call.arguments,
            result=call.result_for(card.viewer),
            confirm=Confirmation(digest=digest) if digest else None,
        )


class ConversationOut(BaseModel):
    id: UUID
    title: str
    assistant: int | None
    state: Conversation.State
    messages: list[MessageOut]
    calls: list[CallOut]
    before: int | None = Field(description="Pass this as `before` for the page before.")


class ListedConversation(Schema):
    id: UUID
    title: str
    assistant: int | None = Field(validation_alias="assistant_id")
    state: Conversation.State
    updated_at: datetime
    hidden: bool = Field(validation_alias="is_hidden")


class Rating(Schema):
    helpful: bool | None


class Verdict(Schema):
    solved: bool | None


@router.get("/assistants", response=list[AssistantOut])
def list_assistants(request: SignedInRequest) -> QuerySet[Assistant]:
    """Those that you may use. Where none is defined, a conversation needs none."""
    return assistants.available(request.user)


@router.get("/conversations", response=list[ListedConversation])
@paginate
def list_conversations(
    request: SignedInRequest, q: Annotated[str, Query(max_length=200, pattern=r"^\P{Cc}*$")] = ""
) -> QuerySet[Conversation]:
    """Your own, the latest first. Hidden ones are listed only by a search, `q`."""
    return listing.conversations(request.user, q)


@router.post("/conversations", response={201: ConversationOut})
def start_conversation(
    request: SignedInRequest, body: ConversationIn | None = None
) -> dict[str, Any]:
    chosen = body.assistant if body else None
    conversation = actions.start_conversation(actor=request.user, assistant_id=chosen)
    empty: dict[str, Any] = {"messages": [], "calls": [], "before": None}
    empty |= {"title": "", "state": Conversation.State.IDLE}
    return {"id": conversation.pk, "assistant": conversation.assistant_id, **empty}


@router.get("/conversations/{uuid:conversation_id}", response=ConversationOut)
def read_conversation(
    request: SignedInRequest,
    conversation_id: UUID,
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> dict[str, Any]:
    """The latest page, oldest first. Poll it until `state` is no longer `working`."""
    conversation = _conversation(request, conversation_id)
    actions.note_opened(conversation, actor=request.user)
    page = paging.page(conversation, before=before, size=PAGE)
    return {
        "id": conversation.pk,
        "title": conversation.title,
        "assistant": conversation.assistant_id,
        "state": getattr(conversation, "state", Conversation.State.IDLE),
        "messages": [MessageOut.of(e) for e in page.entries if e.text or e.has_files],
        "calls": [CallOut.of(card) for card in cards(page.calls, request.user)],
        "before": page.before,
    }


@router.post("/conversations/{uuid:conversation_id}/messages", response={202: MessageOut})
def send_message(
    request: SignedInRequest,
    conversation_id: UUID,
    body: MessageIn,
    key: Annotated[str, Header(alias="Idempotency-Key")] = "",
) -> MessageOut:
    """The answer follows in the background. Sending a key again stores nothing new."""
    conversation = _conversation(request, conversation_id)
    sent = actions.send_message(
        conversation,
        body.text,
        actor=request.user,
        idempotency_key=key,
        attachments=body.attachments,
    )
    return MessageOut.of(sent)


@router.post("/conversations/{uuid:conversation_id}/attachments", response={201: AttachmentOut})
def attach(
    request: SignedInRequest, conversation_id: UUID, file: File[UploadedFile]
) -> AttachmentOut:
    """Upload a photo or a PDF. Send its id with a message within a day."""
    check_owner(_conversation(request, conversation_id), request.user)
    return AttachmentOut.of(uploads.take(file, actor=request.user))


@router.get("/attachments/{uuid:attachment_id}")
def read_attachment(request: SignedInRequest, attachment_id: UUID) -> HttpResponse:
    """The file itself, for whoever may read its message."""
    if not (found := actions.open_file(attachment_id, actor=request.user)):
        raise Http404
    return serving.response(found)


@router.post("/conversations/{uuid:conversation_id}/hide", response={204: None})
def hide(request: SignedInRequest, conversation_id: UUID) -> None:
    """Take it off your list until there is news."""
    actions.hide(_conversation(request, conversation_id), actor=request.user)


@router.put(
    "/conversations/{uuid:conversation_id}/messages/{int:message_id}/rating", response={204: None}
)
def rate(request: SignedInRequest, conversation_id: UUID, message_id: int, body: Rating) -> None:
    """Say whether an answer helped. Null takes that back."""
    conversation = _conversation(request, conversation_id)
    feedback.rate(conversation, message_id, body.helpful, actor=request.user)


@router.put("/conversations/{uuid:conversation_id}/verdict", response={204: None})
def judge(request: SignedInRequest, conversation_id: UUID, body: Verdict) -> None:
    """Say whether your problem was solved. Null takes that back, as does another message."""
    feedback.judge(_conversation(request, conversation_id), body.solved, actor=request.user)


@router.post("/conversations/{uuid:conversation_id}/stop", response={204: None})
def stop(request: SignedInRequest, conversation_id: UUID) -> None:
    actions.stop(_conversation(request, conversation_id), actor=request.user)


@router.post("/conversations/{uuid:conversation_id}/retry", response={204: None})
def retry(request: SignedInRequest, conversation_id: UUID) -> None:
    actions.retry(_conversation(request, conversation_id), actor=request.user)


@router.post("/calls/{uuid:call_id}/cancel", response=CallOut)
def cancel(request: SignedInRequest, call_id: UUID) -> CallOut:
    """Withdraw one's own request."""
    actions.cancel(_call(request, call_id), actor=request.user)
    return CallOut.of(cards([_call(request, call_id)], request.user)[0])


@router.post("/calls/{uuid:call_id}/confirm", response=CallOut)
def confirm(request: SignedInRequest, call_id: UUID, body: Confirmation) -> CallOut:
    """Confirm one's own request. 403: staff must decide. 409: stale, or no longer waiting."""
    actions.confirm(_call(request, call_id), body.digest, actor=request.user)
    return CallOut.of(cards([_call(request, call_id)], request.user)[0])


def _call(request: SignedInRequest, call_id: UUID) -> ToolCall:
    return get_object_or_404(access.calls(request.user), pk=call_id)


def _conversation(request: SignedInRequest, conversation_id: UUID) -> Conversation:
    if not (found := access.read(request.user, pk=conversation_id)):
        raise Http404
    return found
