import json

from bs4 import BeautifulSoup
from django.template import Context, Template

from assistant.helpdesk.models import Article
from assistant.models import ToolCall
from tests.support.driving import recorded


def links(*calls):
    rows = [ToolCall(tool=tool, result_json=json.dumps(result)) for tool, result in calls]
    html = Template("{% load articles %}{% article_links calls %}").render(Context({"calls": rows}))
    return [(a["href"], a.get_text()) for a in BeautifulSoup(html, "lxml").select("a")]


def test_an_answer_links_once_to_each_article_that_its_calls_gave(customer, read):
    first = Article.objects.create(slug="a", title="<b>Tea</b>", body="# A\n\ntea\n\n# B\n\ntea")
    second = Article.objects.create(slug="b", title="Cups", body="Of china.")
    assert links(
        ("search_knowledge_base", read(customer, "search_knowledge_base", query="tea")),
        ("read_article", read(customer, "read_article", article_id=second.pk)),
    ) == [(second.get_absolute_url(), "Cups"), (first.get_absolute_url(), "<b>Tea</b>")]


def test_other_calls_and_results_without_an_id_give_no_link(customer, read):
    assert not links(
        ("search_knowledge_base", {"articles": [{"title": "Returns", "text": "In 30 days."}]}),
        ("search_knowledge_base", None),
        ("read_article", read(customer, "read_article", article_id=7)),
        ("shop__article", {"article_id": 1, "title": "A lamp"}),
    )


def test_an_articles_page_is_safe_and_open_to_all_only_if_public(customer, client):
    body = "**Bold** <script>x</script> [a](javascript:x) [b](b.md) [c](https://example.com/c)"
    article = Article.objects.create(slug="a", title="T", body=body, url="https://example.com/t")
    address = article.get_absolute_url()
    assert client.get(address).url == f"/accounts/login/?next={address}"
    Article.objects.update(is_public=True)
    page = BeautifulSoup(client.get(address).content, "lxml").article
    assert (page.strong.text, page.script) == ("Bold", None)
    assert [a["href"] for a in page.select("a[href]")] == [article.url, "https://example.com/c"]
    client.force_login(customer)
    assert client.get(f"/helpdesk/articles/{article.pk + 1}/").status_code == 404


def test_articles_are_made_public_in_bulk_and_each_is_audited(admin, client):
    ids = [Article.objects.create(slug=name, title=name, body="Text").pk for name in "abc"]
    client.force_login(admin)
    for action, chosen in [("make_public", ids[:2]), ("make_private", [ids[0], ids[2]])]:
        client.post("/admin/helpdesk/article/", {"action": action, "_selected_action": chosen})
    assert [article.title for article in Article.objects.filter(is_public=True)] == ["b"]
    assert [(event["record"], event["change"]) for event in recorded("record.edited")] == [
        ("a", "made public"),
        ("b", "made public"),
        ("a", "made private"),
    ]
