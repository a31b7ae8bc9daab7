"""Which list is on show. All of it is in the URL, so a view of the queue can be shared."""

from urllib.parse import urlencode

from django import forms
from django.db.models import Q
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals import staffing
from approvals.models import ApprovalRequest
from approvals.queue import lists
from approvals.queue.lists import Cursor, Requests, Tab
from approvals.rules.checks import write_tools
from project.accounts.models import User

MINE, STUCK = "mine", "stuck"
ONLY = {
    Tab.PENDING: {MINE: _("Waiting for me"), STUCK: _("Too few approvers")},
    Tab.DECIDED: {
        state.value: state.label
        for state in ApprovalRequest.State
        if state != ApprovalRequest.State.PENDING
    },
}


class FilterForm(forms.Form):
    """A filter that is not valid is ignored, and shows its error."""

    tool = forms.ChoiceField(label=_("Action"), required=False)
    requester = forms.CharField(
        label=_("Requester"),
        required=False,
        max_length=150,
        widget=forms.SearchInput({"placeholder": _("Name, email or account")}),
    )
    after = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, user: User) -> None:
        super().__init__(data, label_suffix="")
        self.user = user
        self.tab = next((tab for tab in Tab if tab == data.get("tab")), Tab.PENDING)
        writes = {name: tool.title for name, tool in write_tools().items()}
        self.fields["tool"] = forms.ChoiceField(
            label=_("Action"), required=False, choices={"": _("All actions"), **writes}
        )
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
        rows, chosen = lists.in_tab(self.user, self.tab), self.chosen
        if "tool" in chosen:
            rows = rows.filter(call__tool=chosen["tool"])
        for word in chosen.get("requester", "").split()[:5]:
            matches = Q()
            for field in ["username", "email", "first_name", "last_name", "tenant__name"]:
                matches |= Q(**{f"{field}__icontains": word})
            rows = rows.filter(call__requester__in=User.objects.filter(matches))
        if chosen.get("only") == MINE:
            return lists.awaiting(self.user, rows)
        if chosen.get("only") == STUCK:
            return rows.filter(pk__in=staffing.stuck())
        return rows.filter(state=chosen["only"]) if "only" in chosen else rows
