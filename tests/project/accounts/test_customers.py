from datetime import date

import pytest

from project.accounts.customers import Customer, ensure_tenants, find_tenants, tenants_of
from project.accounts.models import Tenant, User

pytestmark = pytest.mark.django_db

MAY, JUNE = date(2026, 5, 1), date(2026, 6, 1)


def tenant_for(*details, **named):
    customer = Customer(*details, **named)
    return Tenant.objects.get(pk=ensure_tenants([customer])[customer.key])


def test_an_id_is_one_tenant_whatever_the_address():
    assert tenant_for("7", "ann@example.com") == tenant_for(" 7 ", "bob@example.com")


def test_an_address_alone_is_one_tenant_whatever_its_case():
    assert tenant_for(email="Ann@Example.com ") == tenant_for(email="ann@example.com")


def test_a_shared_address_merges_nobody():
    assert len({tenant_for(id_, "ann@example.com") for id_ in ["", "7", "8"]}) == 3


def test_a_customer_needs_an_id_or_an_address():
    with pytest.raises(ValueError, match="an id or an address"):
        Customer(" ", "", "Ann")


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("at_once", [True, False])
def test_the_latest_address_wins_in_any_order(step, at_once):
    rows = [
        Customer("7", "old@example.com", as_of=MAY),
        Customer("7", "new@example.com", as_of=JUNE),
        Customer("7", as_of=date(2026, 7, 1)),
    ][::step]
    for batch in [rows] if at_once else [[row] for row in rows]:
        ensure_tenants(batch)
    assert Tenant.objects.get().email == "new@example.com"


def test_guest_orders_show_only_to_whoever_proved_the_address():
    guest, company = tenant_for(email="ann@example.com"), tenant_for("7", "ann@example.com")
    tenant_for("8", "ann@example.com")
    ann = User(tenant=company, verified_email="ann@example.com")
    colleague = User(tenant=company, email="ann@example.com", verified_email="bob@example.com")
    assert set(tenants_of(ann)) == {guest, company}
    assert set(tenants_of(colleague)) == {company}


def test_somebody_with_no_tenant_sees_none():
    Tenant.objects.create(name="No id and no address")
    assert not tenants_of(User())


def test_finding_adds_nothing():
    known = tenant_for("7")
    assert find_tenants([Customer("7"), Customer("8")]) == {Customer("7").key: known.pk}
    assert Tenant.objects.count() == 1


def test_many_rows_take_few_queries_and_a_repeat_writes_nothing(django_assert_max_num_queries):
    rows = [Customer(str(n), f"{n}@example.com", as_of=MAY) for n in range(1000)]
    with django_assert_max_num_queries(14):
        first = ensure_tenants(rows)
    with django_assert_max_num_queries(4) as repeat:
        assert ensure_tenants(rows) == first
    assert len(set(first.values())) == 1000
    assert not [q for q in repeat.captured_queries if q["sql"].startswith(("INSERT", "UPDATE"))]
