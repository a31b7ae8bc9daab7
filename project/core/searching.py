import re

from project.core.text import json_text


def search_pattern(text: str) -> str:
    """A pattern for `iregex`, on either database, that finds `text` inside JSON.

    A word with a digit is an id: it is found only whole, with or without its "#". A number may
    follow a prefix, so 1042 finds ORD-1042.
    """
    words: list[str] = []
    for word in text.split(" "):
        is_id = re.search("[0-9]", word)
        bare = word.removeprefix("#") if is_id else word
        pattern = re.escape(json_text(bare)[1:-1])
        if is_id and bare[0].isalnum():
            # In JSON, a line break ends with a letter.
            start = "(?<![0-9])" if bare[0].isdigit() else r"((?<![a-z0-9])|(?<=\\[nrt]))"
            pattern = f"{'#?' if words else ''}{start}{pattern}"
        words.append(f"{pattern}(?![a-z0-9])" if is_id and bare[-1].isalnum() else pattern)
    return " ".join(words)
