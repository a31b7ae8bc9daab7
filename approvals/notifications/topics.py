from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _

from approvals.models import ApprovalRequest
from project.runtime.models import Message


class Topic(models.TextChoices):
    NEW = "request.created", _("Approval needed")
    RETURNED = "request.returned", _("Changed, and needs approval")
    REMINDER = "request.reminded", _("Still waiting for approval")
    ESCALATED = "request.escalated", _("Escalated")
    TOO_FEW = "request.understaffed", _("Too few people can approve")
    UNKNOWN = "call.unknown", _("Outcome unknown, please check")
    CORRECTED = "call.corrected", _("A late result overturned a check")
    QUESTION = "request.question_asked", _("We have a question for you")
    ENDED = "call.ended", _("An update on your request")


@dataclass(frozen=True)
class Notification:
    """A message from the outbox, with the request that it is about."""

    message: Message
    request: ApprovalRequest

    @property
    def topic(self) -> Topic:
        return Topic(self.message.details["topic"])

    @property
    def call_state(self) -> str:
        """As it was at the time, so that a later try says the same as the first."""
        return str(self.message.details["call_state"])
