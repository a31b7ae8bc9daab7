import pytest

from assistant.helpdesk.importing import article_names, articles
from assistant.helpdesk.importing.batch import UnreadableError


def read(text, name="help/returns.md"):
    return articles.from_file(name, text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize(
    ("front", "title"),
    [
        ("---\ntitle: >-\n  Sending\n  back\n---", "Sending back"),
        ("---\n# A note\nTitle: No\ndraft: false\nseo:\n  title: Other\n---", "No"),
        ('+++\ntitle = "A \\"B\\""\ndraft = false\n+++', 'A "B"'),
        ("---\n---", "Returns"),
        ("<!-- Checked in May -->\n# Hi {#hi}", "Hi"),
    ],
)
def test_front_matter(front, title):
    assert read(f"{front}\nText.") == (title, "Text.")


def test_a_rule_at_the_top_is_no_front_matter_and_an_index_takes_its_folders_name():
    text = "---\nSend it back.\n\n---\nThanks."
    assert read(text, "gift-cards/index.md") == ("Gift cards", text)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.md", "---\ndraft: True\n---\nText", "a draft"),
        ("a.md", "+++\ndraft = true\n+++\nText", "a draft"),
        ("a.md", "---\npublished: false\n---\nText", "a draft"),
        ("_drafts/a.md", "Text", "a draft"),
        ("a.mdx", "---\nunlisted: true\n---\nText", "an unlisted page"),
        ("a.html", '<meta name="ROBOTS" content="follow, noindex"><p>Text', "an unlisted page"),
        ("_index.md", "---\ntitle: Billing\n---", "no text"),
        ("a.html", "", "no text"),
    ],
)
def test_what_is_left_out_says_why(name, text, reason):
    with pytest.raises(articles.SkippedError, match=f"^{reason}$"):
        read(text, name)


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.md", "---\ntitle: [a\n---\nText", "front matter"),
        ("a.md", "+++\ntitle = a\n+++\nText", "front matter"),
        ("a.html", b"<p>caf\xe9", "UTF-8"),
        ("a.md", "a" * 2**20 + "a", "1 MB"),
    ],
    ids=["YAML", "TOML", "encoding", "size"],
)
def test_a_faulty_file_is_refused(name, text, problem):
    with pytest.raises(UnreadableError, match=problem):
        read(text, name)


def test_mdx_keeps_its_words_and_its_code():
    text = """import {
  Tabs } from "../Tabs";

# Cards

{/* Not yet:
half price */}
<Tabs items={[{a: 1 > 0}]}>
    <Tab label="Online">
        Type `<Code>` at <Link to="/pay">checkout</Link>.
    </Tab>
</Tabs>

```js
import a from "<B>";
```"""
    title, body = read(text, "a.mdx")
    assert title == "Cards"
    assert [line for line in body.split("\n") if line] == [
        "**Online**",
        "Type `<Code>` at checkout.",
        *("```js", 'import a from "<B>";', "```"),
    ]


def test_html_in_markdown_becomes_markdown():
    text = "Press <kbd>Go</kbd> with <your id>.\n\n<table><tr><th>A<tr><td>1</table>"
    assert read(text)[1] == "Press Go with <your id>.\n\n| A |\n| --- |\n| 1 |"


CONTENT = """<p>Within
    30 días.<details><summary>Is it <b>free</b>?</summary>Yes.</details><script>x()</script>"""


@pytest.mark.parametrize(
    "page",
    [
        "<header><h1>Shop</h1></header><nav>Home</nav><h1>Returns</h1>%s<footer>Legal</footer>",
        "<div id=sidebar>Home</div><h1>Returns</h1>%s<aside>Offers</aside>",
        "<p>Home<main><ol class=breadcrumbs><li>Help</ol><header><h1>Returns</h1></header>%s",
        "<h1>Shop</h1><article><h1>Returns</h1><p>By Ann<div class=article-body>%s</div><p>Vote",
        "<title>Returns</title><body>%s",
    ],
)
def test_a_pages_main_content(page):
    content = ("<meta charset=latin1>" + page % CONTENT).encode("latin1")
    assert read(content, "a.html") == ("Returns", "Within 30 días.\n\n###### Is it free?\n\nYes.")


def slugs(files, *stored):
    """A file is `name` or `name=title`."""
    titles = dict(file.partition("=")[::2] for file in files.split())
    found = article_names.identify(titles, stored, taken={known.slug for known in stored})
    return [found[name].slug for name in titles], list(found.values())


def test_a_file_is_known_by_its_path_however_the_folder_is_given():
    names, stored = slugs("h/pay/index.md h/post/index.md h/pay/faq.md h/faq.md h/pay.md")
    assert names == ["pay-2", "post", "pay-faq", "faq", "pay"]
    assert slugs("x/h/post/index.md x/h/faq.mdx x/h/pay/faq.md", *stored)[0] == [
        *("post", "faq", "pay-faq")
    ]
    assert slugs("/h/pay/faq.md", *stored)[0] == ["pay-faq"]
    assert slugs("faq.md", *stored)[0] == ["faq"]
    assert slugs("h/gifts/index.md", *slugs("h/pay/index.md")[1])[0] == ["gifts"]


def test_an_article_that_was_known_by_its_files_name_keeps_its_identity():
    stored = [article_names.Known("faq", "", "Post"), article_names.Known("index", "", "Old")]
    names, stored = slugs("h/pay/faq.md=Pay h/post/faq.md=Post h/pay/index.md=New", *stored)
    assert names == ["pay-faq", "faq", "index"]
    assert slugs("h/pay/faq.md=Post h/post/faq.md=B", *stored)[0] == ["pay-faq", "faq"]


def test_where_two_files_fit_alike_neither_overwrites():
    assert slugs("a/faq.md b/faq.md", article_names.Known("faq", "", "Old"))[0] == [
        "a-faq",
        "b-faq",
    ]
