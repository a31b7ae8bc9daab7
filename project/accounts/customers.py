"""Whose orders are whose.

An order with a customer id belongs to the tenant with that id. An order with only an address
belongs to a tenant that has that address and no id. Tenants are never merged, so an address that
was mistyped, shared or reused joins nobody's records to anybody else's.

A person sees their own tenant and, once they have proved an address, the tenant known by that
address alone: `tenants_of`. So colleagues who share an id share its orders, but not each other's
guest orders, and guest orders still show when their owner arrives with an id.

The address of a tenant with an id is the latest that we were given. It decides only who may sign
in by emailed code, and `addresses` says whom a change of it signs out.
Ids are compared exactly, and addresses without regard to case.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from django.db import transaction
from django.db.models import Q, QuerySet

from project.accounts import addresses
from project.accounts.models import Tenant, User
from project.core.addresses import in_ascii, spellings
from project.core.database import insert_rows

BATCH = 500
TAKE_ADDRESS = (
    "(external_id) WHERE NOT (external_id = '') "
    "DO UPDATE SET email = excluded.email, email_as_of = excluded.email_as_of"
)

# Shops give every guest the same id, which must not make them one customer.
GUEST_IDS = {"0", "0.0", "0.00", "-1", "guest", "anonymous", "unknown", "undefined"}
# What people and programs write for "nothing".
BLANKS = {"", "-", "--", "\u2013", "\u2014", "n/a", "null", "none", "nan", "\\n"}

Key = tuple[str, str]


def own_id(given: str) -> str:
    """An id as an order or a link gives it, or nothing if it is not one customer's."""
    return "" if given.lower() in GUEST_IDS or given.lower() in BLANKS else given


@dataclass(frozen=True, slots=True)
class Customer:
    """A customer as one order or one signed link names them. Give an id, an address or both."""

    external_id: str = ""
    email: str = ""
    name: str = ""
    # The order's date, so that an old order never brings back an old address.
    as_of: date = date.min

    def __post_init__(self) -> None:
        object.__setattr__(self, "external_id", self.external_id.strip())
        object.__setattr__(self, "email", self.email.strip().lower())
        if not (self.external_id or self.email):
            raise ValueError("A customer needs an id or an address.")

    @property
    def key(self) -> Key:
        """The same for all customers of one tenant."""
        return self.external_id, "" if self.external_id else in_ascii(self.email)


def tenants_of(user: User) -> QuerySet[Tenant]:
    """Scope every order, invoice and ticket with `tenant__in=tenants_of(user)`."""
    theirs = Q(pk=user.tenant_id)
    if user.verified_email:
        theirs |= Q(external_id="", email__in=spellings(user.verified_email))
    return Tenant.objects.filter(theirs).order_by()


def find_tenants(customers: Iterable[Customer]) -> dict[Key, int]:
    """The ids of the tenants that exist, by `Customer.key`. Changes nothing, as a preview needs."""
    keys = list({customer.key for customer in customers})
    return {key: tenant.pk for batch in _batches(keys) for key, tenant in _existing(batch).items()}


def find_readdressed(customers: Iterable[Customer]) -> set[Customer]:
    """Those who would give a tenant that exists another address. Changes nothing."""
    latest = _latest(customer for customer in customers if customer.external_id and customer.email)
    return {
        latest[key]
        for batch in _batches(list(latest))
        for key, tenant in _existing(batch).items()
        if tenant.email != latest[key].email and _is_news(latest[key], tenant)
    }


@transaction.atomic
def ensure_tenants(customers: Iterable[Customer], *, by_link: bool = False) -> dict[Key, int]:
    """Every customer's tenant id, by `Customer.key`. Adds tenants and brings addresses up to date.

    It takes a few queries for each 500 tenants, and records each change of address.
    """
    latest = _latest(customers)
    ids: dict[Key, int] = {}
    for batch in _batches(list(latest)):
        tenants = _existing(batch)
        if missing := [key for key in batch if key not in tenants]:
            # A sign-in or another import may be adding the same ones.
            insert_rows(Tenant, [_new(latest[key]) for key in missing], on_conflict="DO NOTHING")
            tenants |= _existing(missing)
        dated = [(t, t.email) for key, t in tenants.items() if _is_news(latest[key], t)]
        for tenant, _former in dated:
            customer = latest[tenant.external_id, ""]
            tenant.email, tenant.email_as_of = customer.email, customer.as_of
        insert_rows(Tenant, (vars(tenant) for tenant, _former in dated), on_conflict=TAKE_ADDRESS)
        changes = [(tenant, former) for tenant, former in dated if tenant.email != former]
        addresses.tenants_changed(changes, by_link=by_link)
        ids |= {key: tenant.pk for key, tenant in tenants.items()}
    return ids


def _latest(customers: Iterable[Customer]) -> dict[Key, Customer]:
    latest: dict[Key, Customer] = {}
    for customer in customers:
        known = latest.get(customer.key, customer)
        latest[customer.key] = max(customer, known, key=lambda c: (bool(c.email), c.as_of))
    return latest


def _batches(keys: list[Key]) -> Iterator[list[Key]]:
    return (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))


def _existing(keys: list[Key]) -> dict[Key, Tenant]:
    tenants = Tenant.objects.order_by()
    with_id = tenants.filter(external_id__in=[id_ for id_, _email in keys if id_])
    # Not filtered by id in SQL, where the planner might scan every tenant that has none.
    with_address = tenants.filter(email__in=[s for _id, e in keys if e for s in spellings(e)])
    return {(tenant.external_id, ""): tenant for tenant in with_id} | {
        ("", in_ascii(tenant.email)): tenant for tenant in with_address if not tenant.external_id
    }


def _new(customer: Customer) -> dict[str, object]:
    return {
        "name": (customer.name or customer.email or customer.external_id)[:200],
        "external_id": customer.external_id,
        "email": customer.email,
        "email_as_of": customer.as_of if customer.email else None,
    }


def _is_news(customer: Customer, tenant: Tenant) -> bool:
    if not (customer.external_id and customer.email):
        return False
    if customer.as_of < (tenant.email_as_of or date.min):
        return False
    return (customer.email, customer.as_of) != (tenant.email, tenant.email_as_of)
