"""Each check gives what is wrong and how to mend it, or nothing. None uses the network."""

import os
from dataclasses import dataclass
from email.utils import parseaddr
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from django.utils.translation import gettext as _

from approvals.models import Rule
from approvals.rules import validation as rule_checks
from assistant.profiles import language_models
from assistant.providers.base import ProviderSetupError
from assistant.templatetags.transcripts import in_words
from project.accounts.models import User, supervisors
from project.core.hosts import is_elsewhere
from project.operations.checklist import trials
from project.runtime.models import Message


@dataclass(frozen=True)
class Check:
    name: str
    problem: str


def checklist() -> list[Check]:
    always = [
        Check(_("Model"), _model()),
        Check(_("Mail"), _mail()),
        Check(_("Approvers"), _approvers()),
        *([Check(_("Currency"), _currency())] if "orders" in settings.SAYSO_HELPDESK else []),
        Check(_("Public URL"), _public_url()),
        Check(_("Audit checkpoints"), _checkpoints()),
    ]
    if_wrong = [
        Check(_("Visitors"), _visitors()),
        Check(_("Sample accounts"), _samples()),
        Check(_("Notifications"), _unsent()),
    ]
    return always + [check for check in if_wrong if check.problem]


def _model() -> str:
    if not settings.SAYSO_MODEL:
        return _("Set SAYSO_MODEL, such as anthropic:claude-sonnet-5-6, and its provider's key.")
    if trials.is_hosted():
        return trials.problem("model")
    try:
        language_models.provider(settings.SAYSO_MODEL)
    except ProviderSetupError as error:
        return str(error)
    status = language_models.status()
    return in_words(status) if status.state == "unavailable" else ""


def _mail() -> str:
    if not settings.SAYSO_SENDS_MAIL:
        return _("Set EMAIL_URL, such as smtp+tls://user:password@smtp.example.com:587.")
    if problem := trials.problem("mail"):
        return problem
    if "." not in parseaddr(settings.DEFAULT_FROM_EMAIL)[1].partition("@")[2]:
        return _("Set SAYSO_EMAIL_FROM to an address that your mail server may send from.")
    return ""


def _approvers() -> str:
    if not supervisors().exists():
        return _("Nobody can approve. In the admin, invite someone with the role Supervisors.")
    for rule in Rule.objects.filter(is_active=True).prefetch_related("conditions"):
        if warning := rule_checks.warning(rule, list(rule.conditions.all())):
            message = _("In the admin, mend the rule “%(rule)s” or its group. %(warning)s")
            return message % {"rule": rule, "warning": warning}
    if person := supervisors().filter(email="").first():
        return _("In the admin, give %(name)s an email address.") % {"name": person.username}
    return ""


def _currency() -> str:
    # The default is right for some teams, but only they can say so.
    if not os.environ.get("SAYSO_CURRENCY", "").strip():
        return _("Set SAYSO_CURRENCY to the currency of your orders, such as USD or EUR.")
    # By name, since the help desk may not be installed.
    orders = apps.get_model("helpdesk.Order").objects
    if orders.exists() and not orders.filter(currency=settings.SAYSO_CURRENCY).exists():
        return _(
            "None of your orders is in %(currency)s. "
            "Set SAYSO_CURRENCY to their currency, and check that of each rule."
        ) % {"currency": settings.SAYSO_CURRENCY}
    return ""


def _public_url() -> str:
    url = urlsplit(settings.SAYSO_PUBLIC_URL)
    if not is_elsewhere(url.hostname):
        return _(
            "Set SAYSO_PUBLIC_URL to the address that customers will use, "
            "such as https://help.example.com."
        )
    if url.scheme != "https":
        return _("Put Sayso behind HTTPS, and start SAYSO_PUBLIC_URL with https://.")
    if url.path or url.query:
        return _("Sayso needs a host name of its own. Take the path off SAYSO_PUBLIC_URL.")
    return ""


def _checkpoints() -> str:
    mailbox = settings.SAYSO_CHECKPOINT_EMAIL.partition("@")[2]
    webhook = urlsplit(settings.SAYSO_CHECKPOINT_WEBHOOK or "").hostname
    if is_elsewhere(mailbox) or is_elsewhere(webhook):
        return trials.problem("checkpoints")
    return _(
        "Set SAYSO_CHECKPOINT_EMAIL or SAYSO_CHECKPOINT_WEBHOOK to an address off this machine. "
        "Only a copy kept elsewhere shows that the record was rewritten."
    )


def _visitors() -> str:
    if not settings.SAYSO_VISITORS or "articles" not in settings.SAYSO_HELPDESK:
        return ""
    articles = apps.get_model("helpdesk.Article").objects
    if articles.exists() and not articles.filter(is_public=True).exists():
        return _(
            "Visitors can read none of your articles. "
            "Import them with --public, or mark some as public in the admin."
        )
    return ""


def _samples() -> str:
    names = ["customer", "customer2", "supervisor", "supervisor2", "auditor", "admin"]
    addresses = [f"{name}@example.com" for name in names]
    if User.objects.filter(is_active=True, username__in=names, email__in=addresses).count() > 1:
        return _("This data holds the demo's accounts. Go live with a new SAYSO_DATA_DIR.")
    return ""


def _unsent() -> str:
    if Message.objects.filter(due_at=None).exists():
        return _("Some could not be sent. See Unsent messages in the admin.")
    return ""
