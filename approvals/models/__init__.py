from approvals.models.notes import Note, Question
from approvals.models.notifications import Notification
from approvals.models.requests import ApprovalRequest, ParkedEdit, Requirement, Revision, Vote
from approvals.models.rules import Condition, Rule
from approvals.models.switch import WritePause

__all__ = [
    "ApprovalRequest",
    "Condition",
    "Note",
    "Notification",
    "ParkedEdit",
    "Question",
    "Requirement",
    "Revision",
    "Rule",
    "Vote",
    "WritePause",
]
