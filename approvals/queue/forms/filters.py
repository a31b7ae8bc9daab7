"""Which list is on show. All of it is in the URL, so a view of the queue can be shared."""

from typing import cast
from urllib.parse import urlencode

from django import forms
from django.db.models import Exists, OuterRef
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals import access, staffing
from approvals.models import ApprovalRequest
from approvals.queue import lists, search
from approvals.queue.lanes import NOT_CLOSED, Lanes
from approvals.queue.lists import Cursor, Requests, Tab
from assistant.models.calls import State
from assistant.tools.registry import write_tools
from project.accounts.models import User
from project.audit.models import Event

MINE, STUCK, FAILED = "mine", "stuck", "failed"
ONLY = {
    Tab.PENDING: {MINE: _("Waiting for me"), STUCK: _("Too few approvers")},
    Tab.DECIDED: {
        state.value: state.label
        for state in ApprovalRequest.State
        if state != ApprovalRequest.State.PENDING
    }
    | {FAILED: _("Approved, not done")},
}


class FilterForm(forms.Form):
    """A filter that is not valid is ignored, and shows its error."""

    tool = forms.ChoiceField(label=_("Action"), required=False)
    requester = forms.CharField(
        label=_("Search"),
        required=False,
        max_length=150,
        widget=forms.SearchInput({"placeholder": _("Name, email, id…")}),
    )
    after = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, user: User) -> None:
        super().__init__(data, label_suffix="")
        self.user, self.lanes = user, Lanes(user)
        self.tab = next((tab for tab in Tab if tab == data.get("tab")), Tab.PENDING)
        writes = {name: tool.title for name, tool in write_tools().items()}
        cast(forms.ChoiceField, self.fields["tool"]).choices = {"": _("All actions"), **writes}
        if self.tab in ONLY:
            self.fields["only"] = forms.ChoiceField(
                label=_("Status"), required=False, choices={"": _("Any status"), **ONLY[self.tab]}
            )
        self.full_clean()

    def clean_after(self) -> Cursor | None:
        try:
            return Cursor.parse(text) if (text := self.cleaned_data["after"]) else None
        except ValueError:
            raise forms.ValidationError(_("That page does not exist. This is the first.")) from None

    @property
    def cursor(self) -> Cursor | None:
        return self.cleaned_data.get("after")

    @property
    def chosen(self) -> dict[str, str]:
        return {k: v for k, v in self.cleaned_data.items() if v and k != "after"}

    @property
    def query(self) -> str:
        """What to add to a URL so that it keeps this list."""
        kept = ({} if self.tab == Tab.PENDING else {"tab": self.tab.value}) | self.chosen
        return f"?{urlencode(kept)}" if kept else ""

    def rows(self) -> Requests:
        tool, only = self.chosen.get("tool", ""), self.chosen.get("only")
        words = self.chosen.get("requester", "").split()[:5]
        rows = access.requests(self.user)
        if self.tab != Tab.PENDING:
            rows = lists.in_tab(self.lanes, self.tab).filter(search.anywhere(words))
        elif only == STUCK:
            rows = rows.filter(NOT_CLOSED, search.anywhere(words), pk__in=staffing.stuck())
        elif words and (few := search.few_pending(words)):
            rows = rows.filter(few)
        else:
            rows = rows.filter(self.lanes.to_see(tool), search.anywhere(words))
        if tool:
            rows = rows.filter(call__tool=tool)
        if only == MINE:
            return lists.awaiting(self.user, rows)
        if only == FAILED:
            # One that then expired, or that a rule then denied, no longer reads "approved".
            approval = Event.objects.filter(call_id=OuterRef("call"), kind="call.approved")
            not_done = [State.FAILED, State.REFUSED, State.EXPIRED]
            return rows.filter(Exists(approval), call__state__in=not_done)
        return rows.filter(state=only) if only in ApprovalRequest.State.values else rows
