import re
import sys
from html import unescape

import pytest

from project.web import markdown

SPARSE_TABLE = "|a" * 256 + "|\n" + "|-" * 256 + "|\n" + "x\n" * 256 + "\n"
COSTLY = {
    "sparse tables": lambda n: SPARSE_TABLE * (n // 1500 + 1),
    "one sparse table": lambda n: (
        "|a" * (n // 8) + "\n" + "|-" * (n // 8) + "\n" + "x\n" * (n // 4)
    ),
    "a repeated address": lambda n: (
        f"[a]: http://a.example/{'b' * (n // 2)}\n\n" + "[a] " * (n // 8)
    ),
    "a repeated title": lambda n: f"[a]: b '{'c' * (n // 2)}'\n\n" + "[a] " * (n // 8),
    "quotes that end early": lambda n: "> # a\nb\n" * (n // 8),
    "the same before a long one": lambda n: "> # a\nb\n" * (n // 200) + ">\n" * (n // 2),
    "lazy lines in deep quotes": lambda n: ">" * 18 + "a\n" * (n // 2),
    "deep quotes": lambda n: (">" * 18 + "a\n\n") * (n // 21),
    "deep lists": lambda n: ("- " * 9 + "a\n") * (n // 20),
    "open brackets": lambda n: "[" * n,
    "open links": lambda n: "[a](" * (n // 4),
    "open references": lambda n: "[a\n" * (n // 3),
    "emphasis": lambda n: "*a **b " * (n // 14) + " b** a*" * (n // 14),
    "unmatched emphasis": lambda n: "*a_ " * (n // 4),
    "a long autolink": lambda n: f"<http://a.example/{'é' * n}>",
    "bare links": lambda n: "www.é " * (n // 6),
    "bare links with open brackets": lambda n: "[http://a(" * (n // 10),
    "bare links with CJK hosts": lambda n: "http://a" + ".例え" * (n // 3),
    "breaks in a cell": lambda n: "|a|\n|-|\n|" + "<br>" * (n // 4),
    "CJK emphasis": lambda n: "*。**あ" * (n // 5),
}


def cost(text):
    """The functions called, and the characters made."""
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(count)
    try:
        html = markdown.render(text)
    finally:
        sys.setprofile(None)
    return calls, len(html)


@pytest.mark.parametrize("kind", COSTLY)
@pytest.mark.parametrize("size", [200, 4000])
def test_work_and_output_are_in_proportion_to_a_reply_however_short(kind, size):
    text = COSTLY[kind](size)
    calls, characters = cost(text)
    assert calls <= 200 * len(text)
    assert characters <= 40 * len(text)


@pytest.mark.parametrize("rest", [SPARSE_TABLE, "- " * 30 + "deep", ">" * 200 + "deep"])
def test_what_costs_too_much_is_shown_as_text_after_what_did_not(rest):
    html = markdown.render(f"**Before**\n\n{rest}\n<b>After")
    text = f"{rest}\n<b>After".replace("<", "&lt;").replace(">", "&gt;")
    assert html == f"<p><strong>Before</strong></p>\n<pre><code>{text}</code></pre>\n"


def test_a_link_repeated_too_often_keeps_its_words():
    html = markdown.render(f"[word]: http://a.example/{'b' * 2000}\n\n" + "[word] " * 100)
    assert html.count("word") == 100
    assert 0 < html.count("<a ") == html.count("</a>") < 100


@pytest.mark.parametrize(
    ("text", "tag", "count"),
    [
        ("a", "<p>", 1),
        ("- a\n" * 2000, "<li>", 2000),
        ("- a\n  - b\n    - c\n      - d\n" * 50, "<li>", 200),
        ("|a|b|c|\n|-|-|-|\n" + "|1||3|\n" * 1000, "<td>", 3000),
        ("> > a\nb\n\n" * 50, "<blockquote>", 100),
        (f"[1]: https://a.example/{'b' * 100}\n\n" + "As it says [1]. " * 50, "<a ", 50),
    ],
    ids=range(6),
)
def test_dense_but_ordinary_markdown_is_rendered_whole(text, tag, count):
    assert markdown.render(text).count(tag) == count


def shown(text):
    """With each link as {address|words}."""
    html = re.sub(r'<a href="([^"]*)"[^>]*>(.*?)</a>', r"{\1|\2}", markdown.render(text))
    return unescape(html).strip().removeprefix("<p>").removesuffix("</p>")


@pytest.mark.parametrize(
    ("around", "address"),
    [
        ("Track it: %s", "https://a.example/1Z84"),
        ("See %s.", "http://a.example:81/_b_/__c__?d=1&e=2#f"),
        ("(%s), or", "https://a.example/Lamp_(light)"),
        ("“%s”", "https://a.example"),
        ("詳細は%sをご覧ください。", "https://a.example/1"),
        ("%s。", "https://a.example/1"),
    ],
)
def test_a_bare_address_is_a_link(around, address):
    assert shown(around % address) == around % f"{{{address}|{address}}}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**www.a.example**", "<strong>{https://www.a.example|www.a.example}</strong>"),
        ("`https://a.example`", "<code>https://a.example</code>"),
        ("https:// and awww.no", "https:// and awww.no"),
        ("[a.example](https://a.example/1)", "{https://a.example/1|a.example}"),
        ("<jo@a.example>", "{mailto:jo@a.example|jo@a.example}"),
        ("**注意\uff1a**返品", "<strong>注意\uff1a</strong>返品"),
        ("は**「甲」**と*“乙”*だ", "は<strong>「甲」</strong>と<em>“乙”</em>だ"),
        ("**배송(무료)**은", "<strong>배송(무료)</strong>은"),
        ("甲 * 乙 * 丙_丁_戊", "甲 * 乙 * 丙_丁_戊"),
        ("a**(b)**c", "a**(b)**c"),
        ("a<br>b", "a<br>b"),
        ("&#x202e;a", "\ufffda"),
    ],
)
def test_what_is_marked_up_and_what_is_not(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("[Track it](https://b.example/1)", "b.example"),
        ("[https://a.example](https://b.example)", "b.example"),
        ("[<https://a.example>](https://b.example)", "b.example"),
        ("[a.**example**][1]\n\n[1]: //b.example", "b.example"),
        ("[a.example](https:///b.example)", "b.example"),
        ("[a.example](https://a.example.b.example)", "a.example.b.example"),
        ("[a.example](https://a.example\\\\@b.example)", "b.example"),
        ("https://a.example@b.example/", "b.example"),
        ("<https://a.example:1@b.example>", "b.example"),
        ("https://ex\u0430mple.com", "xn--exmple-4nf.com"),
        ("[jo@a.example](mailto:jo@a.example?bcc=e@b.example)", "jo@a.example?bcc=e@b.example"),
        ("[a.example](/account/)", "/account/"),
    ],
)
def test_a_link_whose_words_do_not_say_where_it_goes_is_followed_by_that(text, place):
    assert markdown.render(text).endswith(f"</a> ({place})</p>\n")


@pytest.mark.parametrize(
    "address",
    [
        "https://例え.jp/1",
        "https://例え.テスト/1",
        "https://shop-東京2.example",
        "https://佐々木.example",
        "https://example.中国/1",
        "https://www.例え.jp",
        "https://a.b.例え.jp/1",
        "www.例え.jp",
    ],
)
def test_a_bare_link_keeps_the_whole_of_a_cjk_host(address):
    assert re.fullmatch(
        rf"詳細は{{https://\S*xn--\S*\|{address}}} \(\S*xn--\S*\)をご覧",
        shown(f"詳細は{address}をご覧"),
    )


def test_a_sentence_after_a_full_stop_is_not_part_of_a_host():
    assert shown("https://a.example.次に") == "{https://a.example|https://a.example}.次に"


def test_a_table_is_in_a_box_that_a_keyboard_can_scroll():
    box, _, rest = markdown.render("|a|\n|-|\n|<div>|").partition("><table>")
    assert sorted(box.split()) == ["<div", 'class="table-scroll"', 'tabindex="0"']
    assert rest.endswith("</table></div>\n")
    assert "<div" not in rest


def test_a_cell_can_have_several_lines():
    html = markdown.render("|a<BR />b|\n|-|\n|c<br>**d<br/>e**`<br>`\\<br><br onclick=f>|")
    assert "<th>a<br>\nb</th>" in html
    assert "c<br>\n<strong>d<br>\ne</strong><code>&lt;br&gt;</code>&lt;br&gt;&lt;br on" in html


@pytest.mark.parametrize(
    "text",
    [
        "[https://evil.example/\u2800\u2800https://bank.example](https://evil.example)",
        "[evil.example](https://evil.example).bank.example",
    ],
)
def test_neither_padding_nor_what_follows_hides_a_links_host(text):
    assert "</a> (evil.example)" in markdown.render(text)
