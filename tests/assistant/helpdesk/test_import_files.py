"""Files as people save them: the same records as from a clean one, or a message with the cause."""

import cProfile
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from assistant.helpdesk.importing import reading, tables, workbooks
from assistant.helpdesk.importing.batch import MAX_PROBLEMS, Line, RefusedError
from assistant.helpdesk.sample import FILES

HEADER = "Order ID,Customer email,Status,Order date,Total"
CLEAN = f"""{HEADER}
A-1,zoe@example.com,shipped,2025-02-01,1234.50
A-2,jo@example.com,delivered,2025-02-28,89.99
"""
EXPECTED = [
    ("A-1", "zoe@example.com", "shipped", date(2025, 2, 1), Decimal("1234.50")),
    ("A-2", "jo@example.com", "delivered", date(2025, 2, 28), Decimal("89.99")),
]


def read(content, name="orders.csv", date_order=""):
    content = content.encode() if isinstance(content, str) else content
    return reading.read([(name, content)], date_order=date_order)


def orders(content, **options):
    rows = read(content, **options).orders.values()
    return [(r.external_id, r.customer_email, r.status, r.placed_on, r.total) for r in rows]


def problems(content, **options):
    with pytest.raises(RefusedError) as refused:
        read(content, **options)
    return "\n".join(refused.value.problems)


def one_order(*, day="2025-02-01", total="1.00", **more):
    header = ";".join([*HEADER.split(","), *(name.replace("_", " ") for name in more)])
    return f"{header}\n" + ";".join(["A-1", "jo@example.com", "new", day, total, *more.values()])


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cell, number_format in formats:
            sheet[cell].number_format = number_format
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def with_dates(first, second):
    return CLEAN.replace("2025-02-01", first).replace("2025-02-28", second)


AS_SAVED = {
    "clean": CLEAN,
    "a byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": "sep=;\n"
    + CLEAN.replace(",", ";").replace("1234.50", "1.234,50").replace("89.99", "89,99"),
    "other headings": CLEAN.replace(HEADER, "order_number, E-MAIL ,STATUS,Date,Total (USD)"),
    "a title, blank rows and a sum": "Orders, February\n\n"
    + CLEAN.replace("\n", "\n,,,,\n\n")
    + "Total,,,,1324.49",
    "a repeated header and row": CLEAN + CLEAN,
    "other case and spaces": CLEAN.replace("A-1,zoe", " #a-1 , Zoe").replace("shipped", "Shipped"),
    "symbols": CLEAN.replace("1234.50", '"$1,234.50"').replace("89.99", "89.99 USD"),
    "floats": CLEAN.replace("1234.50", "1.23450E+03").replace("89.99", "89.98999999999999"),
    "day first": with_dates("01/02/2025", "28/02/2025"),
    "month first": with_dates("2/1/25", "2/28/25 4:30 PM"),
    "dots": with_dates("01.02.2025", "28.2.2025"),
    "named months": with_dates("1-Feb-25", '"Friday, February 28th, 2025"'),
    "a spreadsheet's serials": with_dates("45689", "45716.75"),
    "times": with_dates("2025-02-01T23:30:00-05:00", "2025/02/28 09:00"),
}


@pytest.mark.parametrize("way", AS_SAVED)
def test_a_file_gives_the_same_orders_however_it_was_saved(way):
    assert orders(AS_SAVED[way]) == EXPECTED


def test_a_workbook_gives_the_same_orders_whatever_its_name():
    rows = [
        ["Orders"],
        [],
        HEADER.split(","),
        ["A-1", "zoe@example.com", "shipped", datetime(2025, 2, 1, 9), 1234.5],  # noqa: DTZ001
        ["A-2", "jo@example.com", "delivered", "28/02/2025", 90 - 0.01],
    ]
    batch = read(content := workbook([["Notes"]], rows), name="export.csv")
    assert orders(content) == EXPECTED
    assert "left out" in batch.notes[0]


def test_a_workbooks_numeric_ids_read_as_they_are_shown():
    rows = [[*HEADER.split(","), "Customer ID"], [1042.0, "a@b.co", "new", date(2025, 2, 1), 1, 42]]
    [order] = read(workbook(rows, formats=[("F2", "00000")])).orders.values()
    assert (order.external_id, order.customer_id) == ("1042", "00042")


def test_the_sample_workbook_holds_the_sample_orders():
    assert orders((FILES / "orders.xlsx").read_bytes()) == orders(
        (FILES / "orders.csv").read_bytes()
    )


def test_a_date_that_reads_both_ways_is_never_guessed():
    unsure = with_dates("01/02/2025", "03/02/2025")
    assert "line 2: Order date “01/02/2025” could have the day or the month" in problems(unsure)
    assert orders(unsure, date_order="day-first")[0][3] == date(2025, 2, 1)
    assert orders(unsure, date_order="month-first")[0][3] == date(2025, 1, 2)
    mixed = with_dates("28/02/2025", "02/28/2025") + "A-3,a@b.co,new,01/02/2025,1"
    assert problems(mixed).startswith("orders.csv, line 4:")


def test_an_amount_that_reads_both_ways_follows_its_column_or_is_refused():
    assert "“1,234” could mean thousands or decimals" in problems(one_order(total="1,234"))
    assert orders(CLEAN.replace("1234.50", '"1,234"'))[0][4] == 1234
    assert orders(one_order(total="12,000", Currency="JPY"))[0][4] == 12000
    assert orders(one_order(total="1.250", Currency="KWD"))[0][4] == Decimal("1.25")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (one_order(total=""), "line 2: Total is empty"),
        (one_order(total="-5.00"), "is not an amount"),
        (one_order(total="(5.00)"), "is not an amount"),
        (one_order(total="1.23E+05"), "is not an amount"),
        (one_order(total="9" * 12), "too large"),
        (one_order(total="€5", Currency="USD"), "is not in USD"),
        (one_order(Currency="Dollars"), "names no currency"),
        (one_order(total="5 GBP").replace("Total", "Total (EUR)"), "is not in EUR"),
        (CLEAN.replace("Total", "Total (NET)"), "line 1: “Total (NET)” names no currency"),
        (one_order(day="2025-02-30"), "is not a date"),
        (one_order(day="4568"), "is not a date"),
        (one_order(day="Feb 2025"), "is not a date"),
        (one_order(Customer_ID="#N/A"), "a spreadsheet's error"),
        (one_order(Tracking_number="9.4001E+21"), "rounded by a spreadsheet"),
        (one_order(Tracking_link="javascript:alert(1)"), "is not a link"),
        (one_order(Carrier="x" * 101), "longer than 100"),
        (one_order(Carrier="\x1b[2J"), "not text"),
        (one_order(total="1", Total="2"), "two columns"),
        (CLEAN.replace("jo@example.com", "jo"), "line 3: Customer email “jo”"),
        (CLEAN.replace("89.99", "89,99"), "line 3: it has more cells"),
        (CLEAN.replace("A-2", "a-1"), "line 3: A-1 is also in orders.csv, line 2"),
        (CLEAN.replace("shipped", '"shipped'), "line 2 has a stray or unclosed quotation mark"),
        (CLEAN.replace(",Total", ",Price"), "lacks these columns: Total"),
        (CLEAN.replace("delivered", "livré").encode("cp1252"), "line 3 is not UTF-8"),
        (HEADER, "There is nothing to import"),
        ("", "no header was found"),
        (b"\xd0\xcf\x11\xe0", "Save it as plain .xlsx"),
        (b"PK\x03\x04 cut off", "damaged"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_named_with_its_cause(content, cause):
    assert cause in problems(content)


def test_a_line_number_counts_the_lines_inside_quotes():
    content = f'{HEADER},Note\nA-1,a@b.co,new,2025-02-01,1,"one\ntwo"\nA-2,a@b.co,new,soon,1,'
    assert problems(content).startswith("orders.csv, line 4:")


def test_the_id_that_a_shop_gives_all_guests_joins_nobody():
    for shared in ["0", "Guest", "N/A", "NULL"]:
        assert read(one_order(Customer_ID=shared)).orders["A-1"].customer_id == ""


def test_an_order_takes_a_row_for_each_item():
    content = f"{HEADER},Item,Qty\nA-1,a@b.co,new,2025-02-01,9,Lamp,2\nA-1,,,,,Mat,"
    assert read(content).orders["A-1"].lines == [Line("Lamp", 2), Line("Mat", 1)]


def test_like_faults_are_told_as_one():
    rows = "".join(f"A-{n},a@b.co,new,day {n},1\n" for n in range(1000))
    first, second = problems(f"{HEADER}\n{rows}B-1,a@b.co,new,2025-02-01,lots").splitlines()
    assert "line 2: Order date “day 0” is not a date" in first
    assert "999 more are like it: 3, 4, 5" in first
    assert "line 1002: Total “lots”" in second


def test_checking_stops_at_its_limits(monkeypatch):
    with pytest.raises(RefusedError) as refused:
        reading.read([(f"{n}.csv", one_order(day="x").encode()) for n in range(500)])
    assert len(refused.value.problems) == MAX_PROBLEMS + 1
    monkeypatch.setattr(tables, "MAX_ROWS", 1)
    assert "may have 1 rows" in problems(CLEAN)


@hypothesis_settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_with_cents_is_read_exactly(cents, marks):
    written = f"{cents // 100:,}".replace(",", marks[0]) + f"{marks[1]}{cents % 100:02}"
    assert orders(one_order(total=written))[0][4] == Decimal(cents) / 100


@hypothesis_settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text('0123456789.,/-+eE$ ";\n²\u0663', max_size=14))
def test_any_cell_is_read_or_refused_without_a_crash(cell):
    try:
        batch = read(one_order(day=cell, total=cell, Item="x", Qty=cell))
    except RefusedError as refused:
        assert "orders.csv" in refused.problems[0]  # noqa: PT017 (either outcome is right)
    else:
        assert batch.orders["A-1"].total >= 0


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Returns\n\nSend it back.", "Returns"),
        ("\ufeffReturns\r\n=======\r\nSend\xa0it back.  \r\n", "Returns"),
        ('---\ntitle: "Returns"\ntags: a\n---\n# Returns\nSend it back.', "Returns"),
        ("Send it back.", "Sending things back"),
    ],
)
def test_an_articles_title_is_its_heading_or_else_its_files_name(text, title):
    article = read(text, name="sending_things-back.MD").articles["sending_things-back"]
    assert (article.title, article.body) == (title, "Send it back.")


def rewritten(content, old, new):
    source, saved = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(saved, "w") as target:
        for part in source.namelist():
            target.writestr(part, source.read(part).replace(old, new))
    assert any(old in source.read(part) for part in source.namelist())
    return saved.getvalue()


def calls_to_read(content):
    profile = cProfile.Profile()
    assert profile.runcall(orders, content) == EXPECTED
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize(
    ("near", "far"),
    [(b'"F2"', b'"XFD2"'), (b'<row r="3"', b'<row r="1048576"'), (b'"A1:F3"', b'"A1:XFD1048576"')],
    ids=["a far column", "a far row", "a huge stated size"],
)
def test_a_workbooks_gaps_cost_nothing(near, far):
    header, first, second = (line.split(",") for line in CLEAN.splitlines())
    compact = workbook([header, [*first, "a note"], second])
    read(compact)

    assert calls_to_read(rewritten(compact, near, far)) < 1.1 * calls_to_read(compact)


def test_a_used_column_and_a_faulty_row_are_found_however_far_out():
    book = workbook([line.split(",") for line in CLEAN.splitlines()])
    far = rewritten(rewritten(book, b'<c r="E', b'<c r="XFD'), b'<row r="3"', b'<row r="900000"')

    assert orders(far) == EXPECTED
    assert "line 900000" in problems(rewritten(far, b"89.99", b"much"))


def test_a_text_that_many_cells_share_counts_each_time(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100_000)
    rows = [HEADER.split(","), *[[7]] * 20]
    zeros = [(f"A{line}", "0" * 10_000) for line in range(2, 22)]

    assert "unpacks to too much" in problems(workbook(rows, formats=zeros))


@pytest.mark.parametrize(
    ("cell", "item"),
    [
        ('"Best" mug', '"Best" mug'),
        ('"Best mug', '"Best mug'),
        ('"""Best"" mug"', '"Best" mug'),
        ('"Best\nmug"', "Best mug"),
        ('"Best\tmug"', "Best mug"),
    ],
)
def test_between_tabs_a_quotation_mark_may_be_plain_text(cell, item):
    header, first, second = CLEAN.replace(",", "\t").splitlines()
    rows = read(f'{header}\tItem\n{first}\t{cell}\n{second}\tRuler, 12"').orders.values()
    assert [row.lines[0].item for row in rows] == [item, 'Ruler, 12"']


@pytest.mark.parametrize(("encoding", "item"), [("windows-1252", "Café"), ("shift_jis", "茶碗")])
def test_another_encoding_is_read_only_if_it_is_chosen(encoding, item):
    content = one_order(Item=item).encode(encoding)
    assert encoding in problems(content)
    batch = reading.read([("orders.txt", content)], encoding=encoding)
    assert batch.orders["A-1"].lines == [Line(item)]


@pytest.mark.parametrize(
    ("number_format", "currencies"),
    [
        ("#,##0.00\\ [$€-407]", {"EUR"}),
        ("[$JPY] 0", {"JPY"}),
        ('"$"0.00', set()),
        ("[$-409]0", set()),
    ],
)
def test_a_cells_format_may_be_all_that_names_its_currency(number_format, currencies):
    rows = [HEADER.split(","), ["A-1", "a@b.co", "new", "2025-02-01", 12]]
    row = read(workbook(rows, formats=[("E2", number_format)])).orders["A-1"]
    assert (row.total, row.currencies) == (12, currencies)


@pytest.mark.parametrize(
    ("heading", "currencies"),
    [("Betrag €", {"EUR"}), ("sum_jpy", {"JPY"}), ("THB paid", {"THB"}), ("All in, TTC", set())],
)
def test_a_mapped_heading_may_name_its_currency(heading, currencies):
    content = one_order().replace("Total", heading).encode()
    batch = reading.read([("o.csv", content)], mappings={"": {heading.casefold(): "Total"}})
    assert batch.orders["A-1"].currencies == currencies


def test_an_order_with_no_currency_among_foreign_ones_is_pointed_out():
    assert "1 order names no currency" in read(CLEAN.replace("89.99", "€89.99")).notes[0]
    assert read(CLEAN).notes == []


def test_items_whose_ids_a_spreadsheet_has_rounded_alike_all_count():
    header = "order-id,order-item-id,purchase-date,buyer-email,product-name,currency,item-price"
    row = "1-2,5.96864E+13,2025-02-01 14:18:23 PST,a@b.co"
    assert read(f"{header}\n{row},Mug,USD,5\n{row},Jug,USD,7").orders["1-2"].total == 12


def test_sheets_that_share_one_part_are_refused():
    book = rewritten(workbook([["a"]], [["b"]]), b"sheet2.xml", b"sheet1.xml")
    assert "damaged" in problems(book)
