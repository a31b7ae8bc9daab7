"""The numbers in a message, those of them that may be a sum of money, and a result's figures."""

import re

from text_to_num import alpha2digit

from assistant.providers.local.likeness import languages_of

NUMBER = re.compile(r"(?<![\w.,#@-])\d{1,15}(?:[.,]\d{1,6}){0,4}(?![\w@-]|[.,]\d)")
CURRENCY = r"[$€£]|usd|eur|gbp|dollar|d[oó]lar|buck|quid|pound|peso|libra"
PRICE = re.compile(
    rf"[$€£] ?\d[\d.,]*|(?<![\w#.,-])\d[\d.,]* ?(?:{CURRENCY})(?:e?s|os?)?(?![^\W\d]| ?\d)",
    re.IGNORECASE,
)
# What was paid or is left out is not what is asked for. Nor is a share, or a whole number before a
# word that may be what it counts: "1 notebook", "2 were torn".
NO_SUM = re.compile(
    r"\b(paid|costs?|charged|(it|total|price) was|pagu[eé]|cost[oó]|cobraron)( me)? \W?\d[\d.,]*"
    r"|\b(except|minus|excepto|salvo|(?<!al )(?<!lo )menos)( [^\W\d]+){0,2} \W?\d[\d.,]*"
    r"|(?<![\d.,])[\d.,]+ ?%"
    rf"|(?<![\w.,$€£-])\d+ (?!{CURRENCY}|refund|(back|off|on|for|from|to|please|pls|thanks|as"
    r"|because|then|would|will|should|sounds|seems|is (fine|ok|okay|fair|enough)|of (it|that)"
    r"|del|de vuelta|por|porque|para|est[aá] bien)\b)(?=[^\W\d])",
    re.IGNORECASE,
)
# A whole number that ends a clause is a sum only after a word that asks: not "March 3", "size 10".
AFTER_A_WORD = re.compile(r"(?<= )([^\W\d]+) \d+(?= ?$| ?[.,;!?](?!\d))")
ASKING = re.compile(
    rf"(?:refund|reimburs|waiv|credit|charg|reembols|devu[eé]lv|devolv|{CURRENCY})\w*|back|me|us"
    r"|pay|send|give|take|want|like|need|say|do|try|make|it|s|is|be|of|for|about|around|just|only"
    r"|maybe|perhaps|least|or|and|then|so|ok|okay|please|meant|accept|de|con|son|unos|quiero|pues"
    r"|s[oó]lo|digamos|sean|vale|bien|menos|o|y|the|full|whole|entire|all|los",
    re.IGNORECASE,
)
# "12 dollars and 50 cents", "12 con 50".
WITH_CENTS = re.compile(
    rf"(?<![\w.,-])(\d+)(?: (?:{CURRENCY})\w*)? "
    r"(?:(?:and |con |y )?(\d\d?) c[eé]nt\w*|con (\d\d)\b)",
    re.IGNORECASE,
)
# Alone, a smaller number in words is seldom a sum: "one of them".
LEAST_IN_WORDS = 3
ISO_DAY = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?=$|[T ])")
IN_A_FIELD = re.compile(r"(\d+(\.\d+)?)( [A-Z]{3})?")


def numbers(text: str) -> list[int | float]:
    return [number for each in NUMBER.findall(text) for number in _readings(each)]


def sums(text: str) -> list[int | float]:
    # "Once" and "ten" are each a number in only one of the languages.
    for language in languages_of(text):
        text = alpha2digit(text, language, threshold=LEAST_IN_WORDS)
    text = WITH_CENTS.sub(lambda found: f"{found[1]}.{found[2] or found[3]:0>2}", text)
    text = AFTER_A_WORD.sub(lambda found: found[0] if ASKING.fullmatch(found[1]) else "", text)
    return numbers(NO_SUM.sub("", text))


def sum_in(field: object, *, needs_currency: bool = False) -> int | float | None:
    """As a result gives one: 12, "12.50" or "12.50 EUR"."""
    if not (found := IN_A_FIELD.fullmatch(str(field))):
        return None
    figure, fraction, currency = found.groups()
    if needs_currency and not currency:
        return None
    return float(figure) if fraction else int(figure)


def _readings(text: str) -> list[int | float]:
    """12,75 and 1,275.50 are clear; 1.275 may be either of two numbers."""
    *groups, last = re.split(r"[.,]", text)
    if not groups or (len(last) == 3 and "." not in text):
        return [int("".join(groups) + last)]
    decimal = float("".join(groups) + "." + last)
    return [decimal, int("".join(groups) + last)] if len(last) == 3 else [decimal]
