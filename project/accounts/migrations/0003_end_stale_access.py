"""Takes away the access that accounts had kept by mistake."""

import json
from typing import Any

from django.db import migrations
from django.db.models import F, Q
from django.db.models.functions import Lower

NOBODYS_IDS = [
    *["0", "0.0", "0.00", "-1", "guest", "anonymous", "unknown", "undefined"],
    *["-", "--", "\u2013", "\u2014", "n/a", "null", "none", "nan", "\\n"],
]


def note_ways_in(apps: Any, schema_editor: Any) -> None:
    """From the audit record. Where that no longer says, a code: the way that is trusted least."""
    users = apps.get_model("accounts", "User").objects
    payloads = apps.get_model("audit", "Payload").objects
    copies = apps.get_model("account", "EmailAddress").objects
    ways: dict[int, set[str]] = {}
    admissions = payloads.filter(event__kind="customer.admitted")
    for pk, text in admissions.values_list("event__actor_id", "text").iterator():
        ways.setdefault(pk, set()).add(json.loads(text)["by"] if text else "code")
    invited = payloads.filter(event__kind="invitation.accepted").values("event__actor_id")
    mailed = users.filter(Q(pk__in=invited) | Q(pk__in=copies.values("user")))
    for pk in users.filter(added_itself=True).values_list("pk", flat=True):
        ways.setdefault(pk, {"code"})
    for pk in mailed.values_list("pk", flat=True):
        ways.setdefault(pk, set()).add("mail")
    for pk, used in ways.items():
        users.filter(pk=pk).update(ways_in=sorted(used))
    # Left by asking for a password reset. They barred second factors, and kept former addresses.
    copies.all().delete()


def part_guests(apps: Any, schema_editor: Any) -> None:
    """Links with an id such as 0 put all guests in one tenant. Each gets their address's own."""
    tenants, users = apps.get_model("accounts", "Tenant"), apps.get_model("accounts", "User")
    shared = tenants.objects.alias(given=Lower("external_id")).filter(given__in=NOBODYS_IDS)
    # Tickets and calls. The help desk may be switched off, so they are not named.
    requested = [
        relation.related_model
        for relation in tenants._meta.get_fields(include_hidden=True)
        if relation.one_to_many and hasattr(relation.related_model, "requester")
    ]
    for user in users.objects.filter(tenant__in=shared, added_itself=True):
        email = user.email.lower()
        own = None
        if email:
            named = {"name": f"{user.first_name} {user.last_name}".strip()[:200] or email[:200]}
            own = tenants.objects.get_or_create(external_id="", email=email, defaults=named)[0]
        for model in requested:
            model.objects.filter(requester=user, tenant=user.tenant_id).update(tenant=own)
        users.objects.filter(pk=user.pk).update(tenant=own)
    shared.update(email="", email_as_of=None)


def sign_out(apps: Any, schema_editor: Any) -> None:
    """Deactivated accounts, and those that got in by an address that has changed since."""
    users = apps.get_model("accounts", "User").objects
    own = users.filter(added_itself=True).exclude(tenant=None)
    users.filter(Q(is_active=False) | Q(added_itself=True, verified_email="")).update(sign_outs=1)
    strays = own.exclude(verified_email="").exclude(verified_email=F("tenant__email"))
    for user in strays.select_related("tenant"):
        account = users.filter(pk=user.pk)
        if not (user.tenant.external_id and "link" in user.ways_in):
            lost = {"tenant": None, "former_tenant": user.tenant, "verified_email": ""}
            account.update(sign_outs=1, ways_in=[], **lost)
        elif "code" in user.ways_in:
            account.update(sign_outs=1, ways_in=["link"])
    apps.get_model("accounts", "ApiToken").objects.filter(user__sign_outs=1).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("account", "0001_initial"),
        ("accounts", "0002_ways_in"),
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in [note_ways_in, part_guests, sign_out]
    ]
