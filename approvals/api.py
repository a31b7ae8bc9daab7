from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from ninja import Field, Header, Router, Schema
from ninja.pagination import paginate

from approvals import access
from approvals.actions import notes
from approvals.actions.decide import decide
from approvals.actions.settle_unknown import settle
from approvals.actions.withdraw import withdraw
from approvals.models import ApprovalRequest, Question, Vote
from approvals.queue.lanes import Lanes
from approvals.requests import cautions, rereading, revisions
from assistant.chat import access as chat_access
from assistant.models import ToolCall
from assistant.models.calls import State
from assistant.tools import registry
from assistant.tools.tool import Tool
from project.accounts.bearer import BearerToken
from project.accounts.models import Scope
from project.accounts.request_types import SignedInRequest
from project.core.statements import prepared

router = Router(tags=["Approvals"])


class RequirementOut(Schema):
    rule: str = Field(alias="rule_name", description="Empty where no rule asked for people.")
    quorum: int
    needs_fresh_sign_in: bool = Field(description="If so, no token can approve.")
    group: str | None = Field(None, alias="group.name", description="Null for any supervisor.")


class VoteOut(Schema):
    voter: str | None = Field(None, alias="voter.username")
    decision: Vote.Decision
    reason: str
    created_at: datetime


class RequestOut(Schema):
    id: UUID
    state: ApprovalRequest.State
    call_id: UUID
    call_state: State = Field(alias="call.state")
    conversation_id: UUID | None = Field(alias="call.conversation_id")
    requester: str = Field(alias="call.requester.username")
    tool: str = Field(alias="call.tool")
    summary: str
    warnings: list[str]
    revision: int = Field(alias="current.number")
    arguments: dict[str, Any] = Field(alias="current.arguments")
    facts: dict[str, Any] = Field(
        description="With those that are background, and so outside the digest."
    )
    digest: str = Field(alias="current.digest", description="A decision must name this.")
    requirements: list[RequirementOut] = Field(alias="required")
    votes: list[VoteOut] = Field(alias="current.votes")
    created_at: datetime
    expires_at: datetime

    @staticmethod
    def resolve_summary(request: ApprovalRequest, context: dict[str, Any]) -> str:
        return revisions.describe(request, _tool(request, context)).summary

    @staticmethod
    def resolve_warnings(request: ApprovalRequest, context: dict[str, Any]) -> list[str]:
        return list(map(str, cautions.of(request, _tool(request, context))))


class DecisionIn(Schema, extra="forbid"):
    decision: Vote.Decision
    digest: str
    reason: str | None = Field(None, description="The requester sees a rejection's reason.")
    arguments: dict[str, Any] | None = Field(None, description="To edit: all of the arguments.")


class SettlementIn(Schema, extra="forbid"):
    outcome: Literal["done", "not_done"]
    note: str


class QuestionOut(Schema):
    id: int
    text: str
    created_at: datetime
    answer: str
    answered_at: datetime | None


class AnswerIn(Schema, extra="forbid"):
    text: str = ""
    attachments: list[UUID] = Field([], description="Ids of files that you have uploaded.")


@router.get("/approvals", response=list[RequestOut], auth=BearerToken(Scope.QUEUE))
@paginate
def list_requests(
    request: SignedInRequest, state: ApprovalRequest.State | Literal["unknown"] | None = None
) -> QuerySet[ApprovalRequest]:
    """Oldest first. `unknown` lists the requests whose call waits to be settled."""
    rows = _visible(request).order_by("created_at", "pk")
    if state == "unknown":
        return rows.filter(call__in=ToolCall.objects.filter(state=State.UNKNOWN))
    if state == ApprovalRequest.State.PENDING:
        return rows.filter(Lanes(request.user).to_see())
    return rows.filter(state=state) if state else rows


@router.get("/approvals/{uuid:request_id}", response=RequestOut, auth=BearerToken(Scope.QUEUE))
def read_request(request: SignedInRequest, request_id: UUID) -> ApprovalRequest:
    found = get_object_or_404(_visible(request), pk=request_id)
    rereading.on_opening(found)
    return found


@router.post(
    "/approvals/{uuid:request_id}/decisions", response=RequestOut, auth=BearerToken(Scope.DECIDE)
)
def add_decision(request: SignedInRequest, request_id: UUID, body: DecisionIn) -> ApprovalRequest:
    """403: not yours to decide. 409: stale, or already decided. 422: invalid."""
    return decide(
        _any_request(request_id),
        body.decision,
        actor=request.user,
        digest=body.digest,
        reason=body.reason or "",
        arguments=body.arguments,
    )


@router.post(
    "/approvals/{uuid:request_id}/withdrawal", response=RequestOut, auth=BearerToken(Scope.DECIDE)
)
def add_withdrawal(request: SignedInRequest, request_id: UUID) -> ApprovalRequest:
    """Take back your approval. 409 once the write has been attempted."""
    withdraw(_any_request(request_id), actor=request.user)
    return read_request(request, request_id)


@router.post(
    "/approvals/{uuid:request_id}/settlement", response=RequestOut, auth=BearerToken(Scope.DECIDE)
)
def add_settlement(
    request: SignedInRequest, request_id: UUID, body: SettlementIn
) -> ApprovalRequest:
    """Say whether a call whose outcome is unknown was done."""
    was_done = body.outcome == "done"
    settle(_any_request(request_id), was_done=was_done, note=body.note, actor=request.user)
    return read_request(request, request_id)


@router.get(
    "/calls/{uuid:call_id}/questions", response=list[QuestionOut], auth=BearerToken(Scope.CHAT)
)
def list_questions(request: SignedInRequest, call_id: UUID) -> QuerySet[Question]:
    """What supervisors have asked you about your own request, oldest first."""
    call = get_object_or_404(chat_access.calls(request.user), pk=call_id, requester=request.user)
    return Question.objects.filter(request__call=call)


@router.post(
    "/calls/{uuid:call_id}/questions/{int:question_id}/answer",
    response=QuestionOut,
    auth=BearerToken(Scope.CHAT),
)
def answer_question(
    request: SignedInRequest,
    call_id: UUID,
    question_id: int,
    body: AnswerIn,
    key: Annotated[str, Header(alias="Idempotency-Key", max_length=255, pattern=r"^\P{Cc}*$")] = "",
) -> Question:
    """409: it has an answer, or its request no longer waits. A key sent again stores nothing."""
    question = get_object_or_404(list_questions(request, call_id), pk=question_id)
    notes.answer(question, body.text, actor=request.user, key=key, attachments=body.attachments)
    question.refresh_from_db()
    return question


def _tool(request: ApprovalRequest, context: dict[str, Any]) -> Tool | None:
    # Once for a response, since the tools of other servers take a query.
    if "tools" not in context:
        context["tools"] = registry.all_tools()
    tools: dict[str, Tool] = context["tools"]
    return tools.get(request.call.tool)


def _visible(request: SignedInRequest) -> QuerySet[ApprovalRequest]:
    rows = access.requests(request.user).select_related("call__requester", "revision")
    return rows.prefetch_related("requirements__group", "revision__votes__voter")


def _any_request(request_id: UUID) -> ApprovalRequest:
    # Unscoped, because the action checks access itself and records a refusal.
    if not (found := _with_call.first(request_id)):
        raise Http404
    return found


@prepared
def _with_call(pk: Any) -> QuerySet[ApprovalRequest]:
    return ApprovalRequest.objects.select_related("call__requester", "revision").filter(pk=pk)
