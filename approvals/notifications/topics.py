from django.db import models
from django.utils.translation import gettext_lazy as _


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


FOR_THE_REQUESTER = (Topic.QUESTION, Topic.ENDED)
