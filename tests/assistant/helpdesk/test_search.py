from importlib import import_module

from django.apps import apps

from assistant.helpdesk import search
from assistant.helpdesk.models import Article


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
    assert len(found["text"]) <= search.EXCERPT_LENGTH


def test_only_the_best_articles_leave_the_database(db, django_assert_num_queries):
    for number in range(30):
        Article.objects.create(slug=f"a{number}", title="Parcels", body="parcel " * number)
    with django_assert_num_queries(4):
        assert [article.slug for article in search.search("parcel", limit=2)] == ["a29", "a28"]


def test_codes_and_names_count_and_common_spanish_words_do_not(customer, read):
    Article.objects.create(slug="a", title="LX-200", body="La lámpara de la mesa, por PayPal.")
    Article.objects.create(slug="b", title="LX-300", body="Pay by card.")
    assert titles(read, customer, "el 300 de la tienda") == ["LX-300"]
    assert titles(read, customer, "paypal") == ["LX-200"]


def test_the_upgrade_replaces_stored_terms(db):
    article = Article.objects.create(slug="a", title="Envíos", body="El plazo de entrega.")
    fresh = set(article.terms.values_list("stem", "weight"))
    article.terms.update(weight=2.0)
    article.terms.create(stem="de", weight=1.0)
    import_module("assistant.helpdesk.migrations.0004_rebuild_terms").rebuild_terms(apps, None)
    assert set(article.terms.values_list("stem", "weight")) == fresh
