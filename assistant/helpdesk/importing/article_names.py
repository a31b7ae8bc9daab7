"""Which stored article a file or a page is, and what a new one is called.

A file is known by its path within the folder. The same folder may be given another way next time:
zipped, from higher up, or one file alone. So a path and any longer one that ends with it agree.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count
from os.path import commonprefix
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from django.utils.text import slugify

# Such a file stands for its folder.
INDEX_NAMES = ("index", "readme")
MAX_SLUG_LENGTH = 200

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Known:
    slug: str
    # Blank where the slug says as much.
    path: str
    title: str

    @property
    def parts(self) -> Parts:
        return tuple((self.path or self.slug).split("/"))


def of_address(url: str) -> PurePath:
    return PurePath(unquote(urlsplit(url).path).strip("/") or "home")


def parts(name: str | PurePath) -> Parts:
    """Of a file's path, as they are compared."""
    path = PurePath(name)
    folders = (slugify(f.removesuffix(".zip"), allow_unicode=True) for f in path.parent.parts)
    return (*filter(None, folders), slugify(path.stem, allow_unicode=True))


def identify(
    titles: Mapping[str, str], stored: Collection[Known], *, taken: set[str]
) -> dict[str, Known]:
    """The article that each file, given with its title, replaces or adds. It extends `taken`."""
    whole = {name: parts(name) for name in titles}
    shared = len(commonprefix([path[:-1] for path in whole.values()]))  # noqa: RUF071 (by part)
    # Alone, "index" would agree with every folder's.
    within = {
        n: p[min(shared, max(len(p) - 2, 0)) if p[-1] == "index" else shared :]
        for n, p in whole.items()
    }
    files_by_path, files_by_ending = defaultdict(list), defaultdict(list)
    for name, path in whole.items():
        files_by_path[path].append(name)
        for start in range(len(path)):
            files_by_ending[path[start:]].append(name)

    claims = []
    for known in stored:
        own = known.parts
        for start in range(len(own)):
            for name in (files_by_path if start else files_by_ending)[own[start:]]:
                fit = (len(own) - start, titles[name] == known.title, within[name] == own)
                claims.append((fit, name, known))

    matched = _clear_winners(claims)
    if matched:
        # The folder's own index is known by the folder's name, and a new download has another.
        matched |= _clear_winners(
            [
                ((1, True, True), name, known)
                for name, path in whole.items()
                if path[shared:] == ("index",) and name not in matched
                for known in set(stored).difference(matched.values())
                if known.parts[1:] == ("index",) and known.title == titles[name]
            ]
        )
    found = {}
    for name in sorted(titles, key=lambda name: (len(whole[name]), name)):
        before = matched.get(name)
        path = max(before.parts if before else (), within[name], key=len)
        slug = before.slug if before else free_slug(path, taken)
        found[name] = Known(slug, "" if path == (slug,) else "/".join(path), titles[name])
    return found


def free_slug(path: Parts, taken: set[str]) -> str:
    """A name that no article has, which it adds to `taken`."""
    named = path[:-1] if len(path) > 1 and path[-1] in INDEX_NAMES else path
    slug = base = "-".join(named)[-MAX_SLUG_LENGTH:] or "article"
    numbers = count(2)
    while slug in taken:
        slug = f"{base[: MAX_SLUG_LENGTH - 10]}-{next(numbers)}"
    taken.add(slug)
    return slug


def _clear_winners(claims: list[tuple[tuple[int, bool, bool], str, Known]]) -> dict[str, Known]:
    """The best fits first. Where two fit alike neither wins, since a guess would overwrite."""
    by_fit = defaultdict(list)
    for fit, name, known in claims:
        by_fit[fit].append((name, known))
    matched: dict[str, Known] = {}
    for fit in sorted(by_fit, reverse=True):
        used = set(matched.values())
        pairs = [
            (name, known)
            for name, known in by_fit[fit]
            if name not in matched and known not in used
        ]
        rivals = Counter(side for pair in pairs for side in pair)
        matched |= {name: known for name, known in pairs if rivals[name] == rivals[known] == 1}
    return matched
