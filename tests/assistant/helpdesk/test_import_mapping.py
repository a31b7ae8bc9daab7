"""Files whose columns a person has to name."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from assistant.helpdesk.actions import uploads
from assistant.helpdesk.models import ColumnMapping, Order, Upload
from project.accounts.models import Tenant

pytestmark = pytest.mark.usefixtures("people")

GERMAN = (
    "Bestellungen;;;;;\n\nNr;Name;E-Mail;Datum;Betrag;Notiz\n"
    "B-1;Jo;jo@example.com;01.03.2026;1.234,50;<b>Geschenk</b>\n"
)
MAP = ["Nr=Order ID", "datum=order_date", "Betrag=total", "Notiz=keep"]
PLAIN = "Order ID,Customer ID,Status,Order date,Total"


@pytest.fixture
def command(tmp_path):
    def run(content, *choices, options=()):
        (path := tmp_path / "orders.csv").write_text(content, encoding="utf-8")
        arguments = [f"--map={choice}" for choice in choices]
        call_command("import", path, *arguments, *options, stdout=(printed := io.StringIO()))
        return printed.getvalue()

    return run


def test_a_mapping_is_asked_for_and_remembered_once_it_has_imported(command, customer, read):
    with pytest.raises(CommandError, match=r"(?s)lacks these columns: Order ID.*Nr, Name.*--map"):
        command(GERMAN)
    assert "1234.50 USD" in command(GERMAN, *MAP, options=["--preview"])
    assert not ColumnMapping.objects.exists()

    command(GERMAN, *MAP)
    assert "1 new" in command(GERMAN.replace("B-1", "B-2"))
    customer.tenant = Tenant.objects.get(email="jo@example.com")
    order = read(customer, "get_order_status", order_id="B-2")
    assert (order["total"], order["details"]) == ("1234.50 USD", ["Notiz: <b>Geschenk</b>"])


def test_a_later_choice_replaces_the_remembered_one(command):
    command(GERMAN, *MAP)
    assert "1 new" in command(GERMAN, "Name=Order ID")
    assert Order.objects.filter(external_id="JO").exists()


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("Summe=Total", "no column is headed “summe”"),
        ("Name=Total", "two columns are mapped to Total"),
        ("Name=Colour", "FIELD is one of"),
    ],
)
def test_a_mapping_that_cannot_hold_is_refused(command, choice, cause):
    with pytest.raises(CommandError, match=cause):
        command(GERMAN, *MAP, choice)


@pytest.mark.parametrize(
    ("heading", "value", "field", "shown"),
    [
        ("Paid in", "JPY", "Currency", "500 JPY"),
        ("Presentment currency", "eur", "Currency", "500.00 EUR"),
        ("Refund given", "20", "Refunded amount", "20.00 USD refunded"),
        ("Voided", "yes", "Cancelled at", "cancelled"),
    ],
)
def test_a_column_that_could_change_the_meaning_is_never_just_left_out(
    command, heading, value, field, shown
):
    content = f"{PLAIN},{heading}\nA-1,C-1,new,2026-03-01,500,"
    assert "not used" in command(content)
    with pytest.raises(CommandError, match=f"“{heading}” could change"):
        command(content + value)
    assert shown in command(content + value, f"{heading}={field}", options=["--preview"])
    assert "1 unchanged" in command(content + value, f"{heading}=ignore")


def test_the_page_asks_for_the_columns_and_imports_what_it_previewed(client, admin, command):
    client.force_login(admin)
    chosen = SimpleUploadedFile("orders.csv", GERMAN.encode())
    page = client.post("/helpdesk/import/", {"chosen": chosen}).url
    uploads.process(pk := Upload.objects.get().pk)
    asked = client.get(page)
    assert (Upload.objects.get().state, "<b>Geschenk" in asked.text) == ("mapping", False)
    client.post(f"{page}confirm/")

    names = {field.label: field.name for field in asked.context["columns"]}
    answers = {names["Nr"]: "Order ID", names["Datum"]: "Order date", names["Betrag"]: "Total"}
    client.post(page, answers)
    uploads.process(pk)
    assert "1234.50 USD" in client.get(page).text

    command(GERMAN, *MAP[1:], "Name=Order ID")
    client.post(f"{page}confirm/")
    uploads.process(pk)
    assert Order.objects.filter(external_id="B-1").exists()
    assert "not waiting" in client.post(page, answers, follow=True).text
