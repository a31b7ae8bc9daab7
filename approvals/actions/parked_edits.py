"""An edit that waits while its editor confirms who they are."""

import json

from approvals.models import ApprovalRequest, Revision
from assistant.tools.tool import Json
from project.accounts.models import User
from project.core.text import canonical


def park(request: ApprovalRequest, arguments: Json, *, actor: User, digest: str) -> None:
    """For an edit that `decide` found valid."""
    request.revisions.get(digest=digest).parked_edits.create(
        reviewer=actor, arguments_json=canonical(arguments)
    )


def take_up(shown: Revision, *, actor: User) -> Json:
    """The arguments to start an edit from: those that the actor parked, or else the revision's."""
    parked = shown.parked_edits.filter(reviewer=actor)
    if latest := parked.order_by("pk").last():
        parked.delete()
    return dict(json.loads(latest.arguments_json)) if latest else shown.arguments
