"""Help centres as folders, zips and sites, from the command and the page to what is stored."""

import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from assistant.helpdesk.actions import imports, uploads
from assistant.helpdesk.importing import batch, folders
from assistant.helpdesk.importing.batch import RefusedError
from assistant.helpdesk.models import Article, Order, Term, Upload
from assistant.helpdesk.sample import FILES
from tests.assistant.helpdesk.test_importing import command
from tests.assistant.helpdesk.test_sitemaps import listing, serve
from tests.support.driving import recorded

pytestmark = pytest.mark.django_db(transaction=True)
site = pytest.fixture(serve, name="site")

HELP = {
    "index.md": "# Welcome\nHello.",
    "billing/index.md": "# Billing\nPay by card.",
    "billing/index.html": "<h1>Billing</h1><p>As it was built.",
    "shipping/index.mdx": "# Shipping\nBy <B>post</B>.",
    "shipping/rates.csv": "Zone,Kilos\nA,1",
    "shipping/van.png": "",
    "soon.html": "---\npublished: false\n---\n<p>Half price.",
    "LICENSE.txt": "Do as you like.",
    "_layouts/page.html": "<p>{{ content }}",
    "__MACOSX/billing/._index.md": "\0",
    ".DS_Store": "\0",
}
STORED = {"help": "Hello.", "billing": "Pay by card.", "shipping": "By post."}


def written(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return packed.getvalue()


def load(content):
    return imports.import_files([("help.zip", content)], actor=None)


def stored():
    return dict(Article.objects.values_list("slug", "body"))


def test_a_folder_and_its_zip_are_the_same_articles_and_the_rest_is_counted(tmp_path):
    printed = command(written(tmp_path / "help", HELP))
    assert stored() == STORED
    assert sorted(line.partition(":")[0] for line in printed.splitlines()[1:]) == [
        "Left out, 1 (a draft)",
        "Left out, 1 (a table with no header that we know)",
        "Left out, 1 (also there as Markdown)",
        "Left out, 1 (part of a site's theme or build)",
        "Left out, 2 (a hidden or system file)",
        "Left out, 2 (neither an article nor a table)",
    ]
    for prefix in ["", "./", "site\\help\\", "help (2)/"]:
        report = load(zipped({prefix + path: text for path, text in HELP.items()}))
        assert (report["sections"][0]["unchanged"], stored()) == (3, STORED)


def test_a_zip_may_hold_orders_and_names_in_any_encoding():
    files = {"orders.csv": (FILES / "orders.csv").read_text(), "envXXo.md": "A", "guYa.md": "B"}
    load(zipped(files).replace(b"envXXo", "envío".encode()).replace(b"guYa", b"gu\xa1a"))
    assert (Order.objects.count(), stored()) == (4, {"envío": "A", "guxa1a": "B"})


def test_a_zip_that_is_faulty_or_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(batch, "MAX_BYTES", 10_000)
    monkeypatch.setattr(folders, "MAX_FILES", 2)
    big = zipped({"a.md": "a" * 20_000})
    for content, cause in [
        (big, "may have"),
        (big.replace((20_000).to_bytes(4, "little"), (20).to_bytes(4, "little")), "damaged"),
        (big[:-30], "damaged"),
        (zipped({"a.md": "A"}, zipfile.ZIP_BZIP2), "unusual compression"),
        (zipped({"a.md": "A", "b.md": "B", "c.md": "C"}), "more than 2 files"),
        (zipped({"a.md": "A", "A.mdx": "B"}), "has the same name"),
        (zipped({"a.zip": big}), "nothing to import.*neither an article"),
        (zipped({"a.md": "---\ndraft: true\n---\nA"}), "nothing to import.*a draft"),
    ]:
        with pytest.raises(RefusedError, match=cause):
            load(content)
    assert stored() == {}


def test_an_article_that_was_known_by_its_files_name_is_updated_in_place(tmp_path):
    old = Article.objects.create(slug="faq", title="Post", body="Old.")
    command(written(tmp_path, {"pay/faq.md": "# Pay\nCard.", "post/faq.md": "# Post\nNew."}))
    assert stored() == {"faq": "New.", "pay-faq": "Card."}
    assert Article.objects.get(slug="faq").pk == old.pk


def test_a_page_that_becomes_a_draft_is_retired_but_not_by_a_namesake(tmp_path):
    draft = "---\ndraft: true\n---\n# Not yet\nSoon."
    files = {"a.md": "# A\nOne.", "b.md": "# B\nTwo.", "c.md": "# C\nThree."}
    command(written(tmp_path / "help", files))
    later = {"a.md": draft, "b.md": files["b.md"], "_drafts/b.md": "# B\nNext.", "x/c.md": draft}
    folder = written(tmp_path / "next", later)
    assert "1 article is retired" in command(folder, "--preview")
    assert len(stored()) == 3
    command(folder)
    assert stored() == {"b": "Two.", "c": "Three."}
    assert recorded("records.imported")[-1]["article_changes"]["retired"] == ["a"]


def test_a_site_is_updated_and_what_is_gone_is_retired_only_when_asked_and_sure(site):
    Article.objects.create(slug="a", title="Ours", body="Ours.")
    site.pages = {path: f"<p>Page {path[1]}" for path in ["/a", "/b", "/c", "/d"]}
    site.pages["/sitemap.xml"] = listing(site, *site.pages)
    assert "4 new" in command(site.url, "--public")
    assert Article.objects.get(slug="a-2", is_public=True).url == f"{site.url}/a"

    site.pages["/sitemap.xml"] = listing(site, "/a", "/c", "/d")
    site.pages |= {"/a": "<p>New", "/c": (200, {"X-Robots-Tag": "noindex"}), "/d": (500, {})}
    assert "not read completely" in command(site.url, "--retire")
    assert stored() == {"a": "Ours.", "a-2": "New", "b": "Page b", "d": "Page d"}

    site.pages["/d"] = "<p>Page d"
    assert "stays until --retire: b" in command(site.url)
    command(site.url, "--retire")
    assert set(stored()) == {"a", "a-2", "d"}
    assert set(Term.objects.filter(is_public=False).values_list("passage__article__slug")) == {
        ("a",)
    }
    events = recorded("records.imported")
    assert [event["article_changes"] for event in events[1:]] == [
        {"written": ["a-2"], "made_public": [], "retired": ["c"]},
        {"written": [], "made_public": [], "retired": []},
        {"written": [], "made_public": [], "retired": ["b"]},
    ]
    assert events[0]["article_changes"]["made_public"] == ["a-2", "b", "c", "d"]
    assert events[0]["sites"] == [site.url]
    with pytest.raises(CommandError, match="needs a help centre's URL"):
        command(FILES / "articles", "--retire")


def test_the_page_takes_a_picked_folder_and_makes_it_public(client, admin):
    def post(content):
        sizes = json.dumps({path: len(text) for path, text in HELP.items()})
        folder = SimpleUploadedFile("help", content.encode())
        data = {"folder": folder, "listing": sizes, "makes_public": "on"}
        return client.post("/helpdesk/import/", data)

    client.force_login(admin)
    assert "Choose files or a folder" in client.post("/helpdesk/import/").text
    assert "did not arrive whole" in post("cut short").text
    post("".join(HELP.values()))
    uploads.process((upload := Upload.objects.get()).pk)
    assert "3 articles become public" in client.get(upload.get_absolute_url()).text
    uploads.confirm(upload, actor=admin)
    uploads.process(upload.pk)
    assert (stored(), Article.objects.filter(is_public=True).count()) == (STORED, 3)
