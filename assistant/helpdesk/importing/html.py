"""A web page's main content as Markdown, without the navigation around it."""

import re
from urllib.parse import urljoin

import webencodings
from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from bs4.element import NavigableString
from django.utils.translation import gettext as _
from markdownify import MarkdownConverter

from assistant.helpdesk.importing.batch import UnreadableError

# The first of these that a page has just one of holds its content.
CONTENT = [
    *("[itemprop=articleBody]", ".article-body", "main article", "main", "[role=main]"),
    *("article", "#main-content", "#content", "body"),
]
NEVER_CONTENT = """head, script, style, template, noscript, svg, iframe, img, input, select,
    textarea, dialog, nav, footer, [role=navigation], [role=banner], [role=contentinfo],
    [role=search], [role=dialog], .headerlink, .hash-link, .sr-only, .skip-link"""
# As themes that use none of those elements name the same things.
CHROME = re.compile(
    r"(?i)(?:(?:site|page|main|article|top)[-_])?"
    r"(?:nav|navbar|navigation|menu|sidebar|breadcrumbs?|toc|footer|pagination|votes|comments"
    r"|related(?:-articles)?|cookie-\w+)"
)
# What opens a folded answer serves as its heading.
QUESTIONS = "summary, button[aria-expanded]"

_converter = MarkdownConverter(heading_style="ATX", bullets="-", table_infer_header=True)


def decoded(content: bytes, charset: str | None = None) -> str:
    """As a browser reads it, but in UTF-8 where nothing says otherwise."""
    label = charset or EncodingDetector.find_declared_encoding(content, is_html=True) or "utf-8"
    try:
        return str(webencodings.decode(content, label, errors="strict")[0])  # type: ignore[no-untyped-call]
    except (LookupError, UnicodeDecodeError):
        raise UnreadableError(_("this is not UTF-8 text. Save it as UTF-8.")) from None


def read(text: str, url: str = "") -> tuple[dict[str, str], str]:
    """The page's title and what it tells robots, as front matter would have them, and its text."""
    page = BeautifulSoup(text, "lxml")
    robots = " ".join(str(tag.get("content")) for tag in page.select("meta[name=robots i]"))
    main = next((found[0] for rule in CONTENT if len(found := page.select(rule)) == 1), page)
    title = _text(page.title)
    for tag in main.select(NEVER_CONTENT):
        tag.extract()
    # A site's banner often has the site's name in an h1.
    headings = [h1 for h1 in main.select("h1") if not _is_in_banner(h1)]
    if heading := next(iter(headings), None) or main.find_previous("h1"):
        title = _text(heading) or title
    for tag in main.select("div, ul, ol, section, aside, header"):
        if _is_chrome(tag) and not (heading and any(tag is above for above in heading.parents)):
            tag.extract()
    if heading:
        heading.extract()
    return {"title": title, "robots": robots}, _markdown(main, url)


def fragment(text: str) -> str:
    """HTML that a Markdown file has among its text."""
    return _markdown(BeautifulSoup(text, "lxml"), "")


def _is_in_banner(heading: Tag) -> bool:
    header = heading.find_parent("header")
    return bool(header and _is_chrome(header) and heading.find_next("h1"))


def _is_chrome(tag: Tag) -> bool:
    if tag.name in ("header", "aside") and not tag.find_parent(["main", "article", "section"]):
        return True
    # A section's id is made from its heading, which may well be "Menu".
    names = [*tag.get_attribute_list("class"), tag.get("id") if tag.name != "section" else ""]
    return any(CHROME.fullmatch(str(name)) for name in names)


def _markdown(main: Tag, url: str) -> str:
    for question in main.select(QUESTIONS):
        if not question.find_parent(re.compile("^h[1-6]$")):
            question.name, question.string = "h6", _text(question)
    for link in main.select("a[href]"):
        address = str(link["href"]).strip()
        try:
            link.attrs = {"href": address if address.startswith("#") else urljoin(url, address)}
        except ValueError:
            link.attrs = {}
        if link.find_parent(re.compile("^h[1-6]$")):
            link.unwrap()
    for string in main.find_all(string=re.compile(r"\n")):
        if type(string) is NavigableString and not string.find_parent("pre"):
            string.replace_with(re.sub(r"\s+", " ", string))
    try:
        return re.sub(r"\n{3,}", "\n\n", _converter.convert_soup(main)).strip()
    except RecursionError:
        raise UnreadableError(_("its HTML is nested too deeply.")) from None


def _text(tag: Tag | None) -> str:
    return " ".join(tag.get_text().split()) if tag else ""
