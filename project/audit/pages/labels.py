"""The names of the details that the pages translate. The record keeps the originals."""

from django.utils.translation import pgettext_lazy

DETAILS = [
    pgettext_lazy("field", "address"),
    pgettext_lazy("field", "answer"),
    pgettext_lazy("field", "cause"),
    pgettext_lazy("field", "characters"),
    pgettext_lazy("field", "count"),
    pgettext_lazy("field", "decision"),
    pgettext_lazy("field", "digest"),
    pgettext_lazy("field", "email"),
    pgettext_lazy("field", "error"),
    pgettext_lazy("field", "factor"),
    pgettext_lazy("field", "filters"),
    pgettext_lazy("field", "format"),
    pgettext_lazy("field", "groups"),
    pgettext_lazy("field", "had_fresh_sign_in"),
    pgettext_lazy("field", "limit"),
    pgettext_lazy("field", "message"),
    pgettext_lazy("field", "model"),
    pgettext_lazy("field", "name"),
    pgettext_lazy("field", "origin"),
    pgettext_lazy("field", "question"),
    pgettext_lazy("field", "result"),
    pgettext_lazy("field", "revision"),
    pgettext_lazy("field", "scopes"),
    pgettext_lazy("field", "seconds"),
    pgettext_lazy("field", "server"),
    pgettext_lazy("field", "ticket"),
    pgettext_lazy("field", "tool"),
]
