"""News of a request: the kind of action and a link, and never an argument's value."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse

from approvals.models import ApprovalRequest
from approvals.notifications import audience
from approvals.notifications.topics import FOR_THE_REQUESTER, Topic
from assistant.calls import states
from assistant.models.calls import State
from assistant.tools import registry
from project.notifications.news import News


class RequestNews(News[ApprovalRequest]):
    key = "request"
    list_page = "approvals:queue"

    @classmethod
    def rows(cls) -> QuerySet[ApprovalRequest]:
        return ApprovalRequest.objects.select_related("call")

    @property
    def call_state(self) -> State:
        """As it was at the time, so that a later try says the same as the first."""
        return State(self.message.details["call_state"])

    def is_fresh(self) -> bool:
        return audience.is_news(self.about, Topic(self.topic), self.message)

    def text(self) -> str:
        tool = registry.get(self.about.call.tool)
        # A title can come from another server, and ends up in a header.
        title = " ".join(str(tool.title if tool else self.about.call.tool).split())[:100]
        text = f"{Topic(self.topic).label}: {title}"
        if self.topic != Topic.ENDED:
            return text
        return f"{text} ({self.about.call.outcome or self.call_state.label})"

    def path(self) -> str:
        conversation_id = self.about.call.conversation_id
        if conversation_id and self.topic in FOR_THE_REQUESTER:
            return reverse("assistant:conversation", args=[conversation_id])
        return self.about.get_absolute_url()

    def data(self) -> dict[str, Any]:
        return {
            "request_id": self.about.pk,
            "call_id": self.about.call_id,
            "tool": self.about.call.tool,
            "state": self.call_state,
            "url": settings.SAYSO_PUBLIC_URL + self.about.get_absolute_url(),
        }

    def record(self, kind: str, **details: Any) -> None:
        states.record_call(self.about.call, kind, actor=None, **details)
