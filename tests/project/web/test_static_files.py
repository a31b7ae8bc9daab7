import gzip

from asgiref.sync import async_to_sync
from django.contrib.staticfiles import finders
from django.test import AsyncClient

from tests.support.site import ROOT

# Larger than the blocks in which a file is read.
NAME = "django_htmx/htmx-2.js"


def get(**headers):
    return async_to_sync(AsyncClient().get)(f"/static/{NAME}", headers=headers)


def test_text_is_compressed_for_whoever_takes_that_and_is_still_revalidated():
    packed = get(accept_encoding="gzip, br")
    assert gzip.decompress(packed.content) == (ROOT / finders.find(NAME)).read_bytes()
    assert (int(packed["Content-Length"]), packed["Vary"]) == (
        len(packed.content),
        "Accept-Encoding",
    )
    assert get(accept_encoding="gzip", if_none_match=packed["ETag"]).status_code == 304
    assert "Content-Encoding" not in get()
