from approvals.models.notes import Note, Question
from approvals.models.requests import ApprovalRequest, ParkedEdit, Requirement, Revision, Vote
from approvals.models.rules import Condition, Rule
from approvals.models.write_pause import WritePause

__all__ = [
    "ApprovalRequest",
    "Condition",
    "Note",
    "ParkedEdit",
    "Question",
    "Requirement",
    "Revision",
    "Rule",
    "Vote",
    "WritePause",
]
