from typing import Literal

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Field, Query, Router, Schema

from project.audit.exports import download, export
from project.web.admin_access import person

router = Router(tags=["Audit"])
PERSON = "A username, a name, an email address or a customer id. Everyone who matches counts."


class ExportQuery(Schema):
    format: Literal["jsonl", "csv"] = "jsonl"
    scope: Literal["record", "calls", "events"] | None = Field(
        None,
        description="The whole record, calls, or the events that belong to no call. "
        "By default the filters decide, and JSON Lines without any is the whole record.",
    )
    q: str = Field("", description="Text to search for.")
    since: str = Field("", description="The first day, as YYYY-MM-DD.")
    until: str = Field("", description="The last day.")
    tool: str = ""
    state: str = ""
    type: str = Field("", description="`write`, `error`, `automatic` or `confirmed`.")
    requester: str = Field("", description=PERSON)
    approver: str = Field("", description=PERSON)
    model: str = ""
    kind: str = Field("", description="For events: a kind, such as `user.signed_in`.")
    actor: str = Field("", description=f"For events. {PERSON}")


@router.get("/audit/export")
def export_record(request: HttpRequest, query: Query[ExportQuery]) -> StreamingHttpResponse:
    """Streams the audit record to an auditor. `X-Total-Count` says how many calls or events."""
    started = export.start(query.format, query.scope, query.dict(), actor=person(request))
    return download.response(request, started)
