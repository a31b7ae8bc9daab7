import io
from decimal import Decimal
from functools import partial

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models.functions import Now
from django.test.utils import CaptureQueriesContext

from assistant.helpdesk.actions import imports, uploads
from assistant.helpdesk.importing import batch
from assistant.helpdesk.importing.batch import RefusedError
from assistant.helpdesk.models import Article, Invoice, Order, OrderLine, Upload
from assistant.helpdesk.sample import FILES
from project.accounts.models import Tenant
from project.core.errors import ConflictError
from tests.support.driving import recorded, together

pytestmark = pytest.mark.usefixtures("people")

ORDERS = (FILES / "orders.csv").read_bytes()
NEW_ORDER = {"customer_id": "C-1", "status": "Paid", "placed_on": "2025-02-01", "total": 19.99}


def command(*arguments):
    call_command("import", *arguments, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def load(*contents):
    files = [(f"{number}.csv", content) for number, content in enumerate(contents)]
    return imports.import_files(files, actor=None)


def everything():
    models = [Tenant, Order, OrderLine, Invoice, Article]
    return [list(model.objects.order_by("pk").values()) for model in models]


def test_each_kind_is_told_from_its_file_and_the_tools_then_find_it(customer, read):
    assert "Orders: 4 new" in command(FILES / "orders.xlsx")
    assert "Invoices: 2 new" in command(FILES / "invoices.csv")
    assert "Articles: 12 new" in command(FILES / "articles")

    customer.tenant = Tenant.objects.get(external_id="C-100")
    order = read(customer, "get_order_status", order_id="ORD-3001")
    assert (order["total"], order["carrier"]) == ("1249.50 USD", "DHL")
    assert order["items"] == ["1 x Standing desk, oak", "2 x Cable organiser"]
    assert read(customer, "get_invoice", order_id="ORD-3002")["invoices"][0]["status"] == "unpaid"
    assert read(customer, "search_knowledge_base", query="warranty")["articles"]
    assert "error" in read(customer, "get_order_status", order_id="ORD-3003")
    assert [event["orders"]["added"] for event in recorded("records.imported")] == [4, 0, 0]


def test_importing_twice_changes_nothing():
    paths = [FILES / "invoices.csv", FILES / "orders.csv", FILES / "articles"]
    command(*paths)
    before = everything()
    assert command(*paths).count("0 new, 0 changed") == 3
    assert everything() == before


def test_a_preview_says_what_would_happen_and_changes_nothing():
    before = everything()
    printed = command(FILES / "orders.csv", FILES / "invoices.csv", "--preview")
    assert "Orders: 4 new" in printed
    assert "Invoices: 2 new" in printed
    assert "1249.50" in printed
    assert everything() == before


def test_a_later_file_changes_its_own_columns_and_keeps_the_rest():
    load(ORDERS)
    header = b"Order,Customer ID,Status,Date,Total,Carrier\n"
    report = load(header + b"ORD-3001,C-101,returned,2025-11-03,1249.50,")
    order = Order.objects.get(external_id="ORD-3001")
    assert (order.status, order.carrier, order.tenant.external_id) == ("returned", "", "C-101")
    assert (order.tracking_number, order.lines.count()) == ("JD0146000031", 2)
    assert report["notes"] == ["1 order passes to another customer."]


def test_a_fault_found_after_writing_has_begun_undoes_it_all():
    before = everything()
    invoices = (FILES / "invoices.csv").read_bytes().replace(b"ORD-3002", b"ORD-9")
    with pytest.raises(RefusedError, match="line 3: there is no order ORD-9"):
        load(ORDERS, invoices)
    assert (everything(), recorded("records.imported")) == (before, [])


def test_two_imports_at_once_leave_each_order_once():
    assert all("sections" in report for report in together(*[partial(load, ORDERS)] * 2))
    assert (Order.objects.count(), OrderLine.objects.count()) == (4, 5)


def test_queries_grow_with_batches_and_not_with_rows():
    rows = "".join(f"A-{n},C-{n},new,2025-02-01,1.00,Lamp\n" for n in range(1000))
    with CaptureQueriesContext(connection) as queries:
        load(f"Order,Customer ID,Status,Date,Total,Item\n{rows}".encode())
    assert Order.objects.count() == 1000
    assert len(queries) < 60


def test_the_command_names_a_missing_or_oversized_file(tmp_path, monkeypatch):
    with pytest.raises(CommandError, match="No such file"):
        command(tmp_path / "absent.csv")
    monkeypatch.setattr(batch, "MAX_BYTES", 10)
    with pytest.raises(CommandError, match="Split it"):
        command(FILES / "orders.csv")


@pytest.fixture
def upload(admin):
    made = uploads.start([SimpleUploadedFile("orders.csv", ORDERS)], date_order="", actor=admin)
    uploads.process(made.pk)
    return made


def test_an_upload_imports_once_it_is_confirmed_and_only_once(upload, admin):
    assert (Upload.objects.get().state, Order.objects.count()) == ("ready", 0)
    uploads.confirm(upload, actor=admin)
    with pytest.raises(ConflictError):
        uploads.confirm(upload, actor=admin)
    together(*[partial(uploads.process, upload.pk)] * 2)
    assert (Upload.objects.get().state, Order.objects.count(), upload.files.count()) == (
        "done",
        4,
        0,
    )
    assert [event["actor"] for event in recorded("records.imported")] == ["admin"]


def test_an_upload_whose_worker_died_is_taken_up_again(upload, admin, monkeypatch):
    uploads.confirm(upload, actor=admin)
    with monkeypatch.context() as dying:
        dying.setattr(imports, "record", lambda *args, **kwargs: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            uploads.process(upload.pk)
    assert Order.objects.count() == 0
    Upload.objects.update(due_at=Now())
    uploads.process(upload.pk)
    assert Order.objects.count() == 4


def test_an_upload_is_refused_if_its_author_has_lost_the_permission(upload, admin):
    uploads.confirm(upload, actor=admin)
    admin.is_superuser = False
    admin.save()
    uploads.process(upload.pk)
    assert (Upload.objects.get().state, Order.objects.count()) == ("refused", 0)


def test_the_api_takes_the_permission_to_import(api, customer, supervisor, auditor):
    permission = Permission.objects.get(codename="import_records")
    auditor.user_permissions.add(permission)
    for user in (customer, supervisor, auditor):
        assert api(user, "put", "/orders/A-1", NEW_ORDER).status_code == 403
    supervisor.user_permissions.add(permission)
    assert api(supervisor, "put", "/orders/A-1", NEW_ORDER).status_code == 200


def test_the_api_keeps_an_order_current(api, admin):
    def put(**body):
        return api(admin, "put", "/orders/a-1", body).json()["result"]

    link = "https://tracking.example.com/1"
    assert put(**NEW_ORDER, items=[{"item": "Lamp"}]) == "added"
    assert put(status="shipped", carrier="UPS", tracking_url=link) == "changed"
    assert put(status="shipped", carrier="UPS") == "unchanged"
    assert put(carrier=None) == "changed"
    order = Order.objects.get(external_id="A-1")
    assert (order.status, order.carrier, order.tracking_url) == ("shipped", "", link)
    assert (order.total, order.tenant.external_id) == (Decimal("19.99"), "C-1")
    assert [str(line) for line in order.lines.all()] == ["1 x Lamp"]
    assert [event["result"] for event in recorded("order.put")] == ["added", "changed", "changed"]


def test_the_api_names_the_field_at_fault(api, admin):
    for field, value in [
        ("total", None),
        ("total", "1.005"),
        ("total", "1e999"),
        ("customer_id", None),
        ("status", "a\x00"),
        ("placed_on", "01/02/2025"),
        ("currency", "EURO"),
        ("currency", "¥"),
        ("payment_id", "PAYID-1"),
        ("tracking_url", "javascript:alert(1)"),
        ("trakcing_url", "https://example.com"),
    ]:
        refused = api(admin, "put", "/orders/A-1", NEW_ORDER | {field: value})
        assert (refused.status_code, list(refused.json()["fields"])) == (422, [field])
    assert not Order.objects.exists()


def test_the_upload_page_refuses_too_much_beside_its_field(client, admin, monkeypatch):
    def post():
        return client.post("/helpdesk/import/", {"chosen": SimpleUploadedFile("o.csv", ORDERS)})

    client.force_login(admin)
    assert post().url == Upload.objects.get().get_absolute_url()
    monkeypatch.setattr(batch, "MAX_BYTES", 10)
    assert "Split it" in post().context["form"].errors["chosen"][0]
    assert Upload.objects.count() == 1
