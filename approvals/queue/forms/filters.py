"""Which list is on show. All of it is in the URL, so a view of the queue can be shared."""

import re
from typing import cast
from urllib.parse import urlencode

from django import forms
from django.db.models import Exists, OuterRef, Q
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from approvals import access, staffing
from approvals.models import ApprovalRequest
from approvals.queue import lists
from approvals.queue.lanes import NOT_CLOSED, Lanes
from approvals.queue.lists import Cursor, Requests, Tab
from approvals.rules.validation import write_tools
from assistant.models import ToolCall
from assistant.models.calls import OPEN, State
from project.accounts.models import User
from project.audit.models import Event
from project.core.searching import search_pattern

MINE, STUCK, FAILED = "mine", "stuck", "failed"
MANY = 1000
# After a match in JSON: it is not inside a key.
IN_A_VALUE = r'(?![^"\\]*":)'
# What JSON escapes, an id may drop, or LIKE folds otherwise than a pattern, as with a Turkish i.
NOT_PLAIN = re.compile(r'[^!-~]|["\\#iI]')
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
        chosen = self.chosen
        words = chosen.get("requester", "").split()[:5]
        if self.tab == Tab.PENDING:
            rows = access.requests(self.user).filter(self._pending(words))
        else:
            rows = lists.in_tab(self.lanes, self.tab).filter(_mention(words, "call__"))
        if "tool" in chosen:
            rows = rows.filter(call__tool=chosen["tool"])
        if chosen.get("only") == MINE:
            return lists.awaiting(self.user, rows)
        if chosen.get("only") == STUCK:
            return rows
        if chosen.get("only") == FAILED:
            # One that then expired, or that a rule then denied, no longer reads "approved".
            approval = Event.objects.filter(call_id=OuterRef("call"), kind="call.approved")
            not_done = [State.FAILED, State.REFUSED, State.EXPIRED]
            return rows.filter(Exists(approval), call__state__in=not_done)
        return rows.filter(state=chosen["only"]) if "only" in chosen else rows

    def _pending(self, words: list[str]) -> Q:
        """A few are fetched by id. Of many, a walk in order soon finds a page."""
        mention = _mention(words, "call__")
        if self.chosen.get("only") == STUCK:
            return NOT_CLOSED & Q(pk__in=staffing.stuck()) & mention
        if words:
            # Both tests of the state, so that SQLite sees that the index of open calls will do.
            waiting = ToolCall.objects.filter(state__in=OPEN, state=State.AWAITING_APPROVAL)
            theirs = _mention(words, pk__in=waiting.values("requester"))
            found = list(waiting.filter(theirs).values_list("pk", flat=True)[:MANY])
            if len(found) < MANY:
                return NOT_CLOSED & Q(call__in=found)
        return self.lanes.to_see(self.chosen.get("tool", "")) & mention


def _mention(words: list[str], call: str = "", **among: object) -> Q:
    """For calls that have every word. `call` is the path to them, and `among` narrows people."""
    found = Q()
    for word in words:
        pattern = search_pattern(word)
        people = _has("tenant__external_id", word, pattern)
        for field in ["username", "email", "first_name", "last_name", "tenant__name"]:
            people |= _has(field, word, re.escape(word))
        by_them = Q(**{f"{call}requester__in": User.objects.filter(people, **among)})
        found &= _has(f"{call}arguments_json", word, pattern + IN_A_VALUE) | by_them
    return found


def _has(field: str, word: str, pattern: str) -> Q:
    """A pattern is slow, so LIKE goes first, with the word's longest plain part."""
    plain = max(NOT_PLAIN.split(word), key=len)
    return Q(**{f"{field}__icontains": plain}) & Q(**{f"{field}__iregex": pattern})
