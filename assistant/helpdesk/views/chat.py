"""What the help desk adds to the chat."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from assistant.chat import access, actions
from assistant.chat.views.changes import change, go_to_started, named_by
from assistant.helpdesk.actions import tickets
from project.accounts.request_types import SignedInRequest


@change
def hand_over(request: SignedInRequest, pk: UUID) -> None:
    conversation = get_object_or_404(access.conversations(request.user), pk=pk)
    tickets.hand_over(conversation, actor=request.user)


@change
def hand_over_new(request: SignedInRequest, token: UUID) -> HttpResponse:
    """From the empty chat, whose token names the conversation that it would start."""
    pk = named_by(token, request)
    conversation = actions.start_conversation(actor=request.user, pk=pk, for_a_person=True)
    tickets.hand_over(conversation, actor=request.user)
    return go_to_started(conversation)
