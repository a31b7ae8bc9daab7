import sys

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
