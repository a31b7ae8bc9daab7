"""An erased reviewer's words go from other people's requests. That they voted stays."""

from typing import Any

from approvals.models import Note, Question, Vote
from approvals.requests import lifecycle
from assistant.models import ToolCall
from assistant.privacy import erasure
from project.accounts.models import User
from project.audit.erasing import ERASED


def erase_person(person: User, **kwargs: Any) -> None:
    reasons = person.votes.exclude(reason="")
    rejections = reasons.filter(decision=Vote.Decision.REJECT).values("revision__request")
    for call in ToolCall.objects.filter(request__in=rejections):
        erasure.replace_result(call, lifecycle.REJECTED.result)
    reasons.update(reason=ERASED)
    Note.objects.filter(author=person).exclude(text="").update(text=ERASED)
    Question.objects.filter(author=person).update(text=ERASED)
