import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# No raw HTML, and no images: loading one could carry the conversation to a stranger.
_parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render(text: str) -> SafeString:
    return mark_safe(_cleaner.clean(_parser.render(text)))  # noqa: S308 (sanitised)
