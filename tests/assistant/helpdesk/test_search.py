from importlib import import_module

import pytest
from django.apps import apps

from assistant.helpdesk import passages, search
from assistant.helpdesk.models import Article, Passage
from assistant.models import Assistant
from project.core.text import json_text


def titles(read, user, query):
    return [
        found["title"] for found in read(user, "search_knowledge_base", query=query)["articles"]
    ]


def test_the_best_article_comes_first_whatever_form_the_words_take(shop, customer, read):
    for query, title in {
        "What is your return policy?": "Return policy",
        "how long do refunds take": "How long a refund takes",
        "I forgot my PASSWORD": "Resetting your password",
        "cancel my order": "Cancelling or changing an order",
        "do you ship to canada": "International delivery",
        "warranties": "Warranty and repairs",
    }.items():
        assert titles(read, customer, query)[0] == title


def test_search_syntax_is_only_text(shop, customer, read):
    for query in [
        "'; DELETE FROM helpdesk_term; --",
        '" OR * NEAR(',
        "%",
        "_",
        "\\",
        "!:* & | <->",
    ]:
        assert titles(read, customer, query) == []
    assert titles(read, customer, '-"warranty":* & (')[0] == "Warranty and repairs"


def test_the_index_follows_an_edit_and_ignores_accents(customer, read):
    article = Article.objects.create(slug="a", title="Drinks", body="We sell tea.")
    article.body = "Visit our cafés."
    article.save()
    assert titles(read, customer, "cafe") == ["Drinks"]
    assert titles(read, customer, "tea") == []


def test_a_long_article_gives_the_passage_that_matches(customer, read):
    filler = "Nothing of note is said here. " * 100
    Article.objects.create(slug="a", title="All", body=f"{filler}\n\nZebras ship free.\n\n{filler}")
    [found] = read(customer, "search_knowledge_base", query="zebra")["articles"]
    assert found["text"].startswith("Zebras ship free.")
    assert len(found["text"]) <= passages.LENGTH


def test_only_the_best_articles_leave_the_database(customer, django_assert_num_queries):
    for number in range(30):
        Article.objects.create(slug=f"a{number}", title="Parcels", body="parcel " * number)
    with django_assert_num_queries(4):
        assert [p.article.slug for p in search.search("parcel", customer, limit=2)] == [
            "a29",
            "a28",
        ]


def test_codes_and_names_count_and_common_spanish_words_do_not(customer, read):
    Article.objects.create(slug="a", title="LX-200", body="La lámpara de la mesa, por PayPal.")
    Article.objects.create(slug="b", title="LX-300", body="Pay by card.")
    assert titles(read, customer, "el 300 de la tienda") == ["LX-300"]
    assert titles(read, customer, "paypal") == ["LX-200"]


def add(title, body, **more):
    return Article.objects.create(
        slug=f"a{Article.objects.count()}", title=title, body=body, **more
    )


def best(read, user, query):
    return read(user, "search_knowledge_base", query=query)["articles"][0]


CLUB = """On this page:

- [When do I pay?](#pay)
- [How do I cancel my plan?](#cancel)

## Your plan

### When do I pay?

Monthly.

### How do I cancel my plan?

Choose End plan.

```
# Not a heading
```

## Gifts

**Can you wrap it?**

For two euros.

## We never ship to Mars
"""


def test_the_section_that_answers_comes_under_its_headings(customer, read):
    article = add("The club", CLUB)
    assert best(read, customer, "How do I cancel my plan?") == {
        "article_id": article.pk,
        "title": "The club",
        "section": "Your plan > How do I cancel my plan?",
        "text": "Choose End plan.\n\n```\n# Not a heading\n```",
    }
    assert best(read, customer, "wrapping")["section"] == "Gifts > Can you wrap it?"
    assert best(read, customer, "mars")["text"] == "We never ship to Mars"
    assert titles(read, customer, "page") == []


def test_a_list_of_links_does_not_answer_for_the_pages_that_it_names(customer, read):
    add("Help", "- [Gift wrapping](wrapping.md)\n- [Returns](returns.md)")
    add("Extras", "We offer [gift wrapping](https://example.com/returns).")
    assert titles(read, customer, "gift wrapping") == ["Extras"]
    assert titles(read, customer, "returns") == []


def test_a_row_of_a_long_table_comes_with_the_header(customer, read):
    header = "| Town | Express price |\n|---|---|\n"
    add("Postage", header + "".join(f"| Town{n} | {n}.00 |\n" for n in range(300)))
    text = best(read, customer, "express price Town250")["text"]
    assert text.startswith(header)
    assert "\n| Town250 | 250.00 |" in text
    assert len(text) <= passages.LENGTH


def test_spanish_chinese_and_japanese(customer, read):
    add("Cambios", "Puede devolver los artículos en la tienda.")
    add("Plazos", "Enviamos el pedido en dos días.")
    add("开具", "您可以在订单详情页申请电子发票。")
    add("会员", "我们的会员可以用PayPal付款。")
    add("ご案内", "商品の到着から30日以内であれば返品できます。")
    add("贈り物", "ギフトカードは二年間使えます。")
    for query, title in {
        "¿Cómo devuelvo un articulo?": "Cambios",
        "envíos": "Plazos",
        "我怎么要发票？": "开具",  # noqa: RUF001
        "paypal": "会员",
        "返品できますか": "ご案内",
        "ｷﾞﾌﾄについて": "贈り物",
    }.items():
        assert titles(read, customer, query) == [title]


def test_a_common_word_is_read_only_so_far_and_still_counts(customer, read, monkeypatch):
    monkeypatch.setattr(search, "SAMPLE", 20)
    monkeypatch.setattr(search, "DEPTH", 5)
    add("Many", "".join(f"# {n}\n\nparcel parcel {'box' * (n < 40)}\n\n" for n in range(200)))
    add("Zoo", "# One\n\nzebra stripes\n\n# Two\n\nzebra parcel")
    rarities = search._rarities(["box", "parcel", "zebra"])
    assert rarities["zebra"] > rarities["box"] > rarities["parcel"]
    monkeypatch.setattr(search, "_rarities", lambda stems: rarities | {"parcel": 0.1})
    assert best(read, customer, "zebra parcel")["section"] == "Two"


def test_the_longest_query_is_answered(customer, read):
    add("字", text := "".join(map(chr, range(0x5000, 0x5000 + 500))))
    assert titles(read, customer, text) == ["字"]


def test_a_visitor_finds_and_reads_only_what_is_public(customer, read, monkeypatch):
    monkeypatch.setattr(search, "DEPTH", 1)
    private = add("Discounts", "Discounts for the trade.")
    public = add("Sales", "There are discounts in June.", is_public=True)
    assert read(customer, "read_article", article_id=private.pk)["text"] == private.body
    customer.is_visitor = True
    assert titles(read, customer, "discounts") == ["Sales"]
    assert read(customer, "read_article", article_id=public.pk)["text"] == public.body
    refusal = read(customer, "read_article", article_id=private.pk)
    assert refusal == read(customer, "read_article", article_id=10**30)
    assert refusal["error"]["code"] == "not_found"
    Article.objects.filter(pk=private.pk).set_public(True)
    assert titles(read, customer, "trade") == ["Discounts"]
    Article.objects.update(is_public=False)
    assert titles(read, customer, "discounts") == []


def test_a_very_long_article_is_read_in_parts_that_lose_nothing(customer, read, settings):
    article = add("Terms", "条款" * 4000 + "\n\n" + '"Quoted" line\n' * 500)
    parts = [read(customer, "read_article", article_id=article.pk, part=n) for n in (1, 2, 3, 4)]
    assert parts.pop()["error"]["message"] == "The article's last part is 3."
    assert "".join(part["text"] for part in parts) == article.body
    assert ["for_model" in part for part in parts] == [True, True, False]
    assert all(len(json_text(p).encode()) < settings.SAYSO_MAX_RESULT_BYTES for p in parts)


def test_the_upgrade_gives_assistants_the_tools_that_go_with_theirs(db):
    cases = {
        "search_knowledge_base": "search_knowledge_base read_article offer_a_person",
        "issue_refund other": "issue_refund other offer_a_person",
        "offer_a_person send_email": "offer_a_person send_email",
        "other": "other",
    }
    for tools in cases:
        Assistant.objects.create(name=tools, tools=tools.split())
    import_module("assistant.helpdesk.migrations.0008_article_passages").give_new_tools(apps, None)
    assert {row.name: " ".join(row.tools) for row in Assistant.objects.all()} == cases


@pytest.mark.slow
def test_an_embedding_model_finds_an_answer_that_shares_no_word(customer, read, settings):
    from assistant.helpdesk import meaning

    refunds = add("Refunds", "We reimburse your purchase within a week.")
    add("Opening hours", "The shop opens at nine.", is_public=True)
    add("ご案内", "返品できます。")
    add("贈り物", "二年間使えます。")
    settings.SAYSO_SEARCH_MODEL, query = "Xenova/all-MiniLM-L6-v2", "Can I have my money back?"
    assert titles(read, customer, query) == []
    assert [meaning.embed_some(), meaning.embed_some()] == [Passage.objects.count(), 0]
    assert titles(read, customer, query) == ["Refunds"]
    assert titles(read, customer, "返品") == ["ご案内"]
    assert titles(read, customer, "zebra") == []
    customer.is_visitor = True
    assert titles(read, customer, query) == []
    customer.is_visitor = False
    refunds.delete()
    assert titles(read, customer, query) == []
