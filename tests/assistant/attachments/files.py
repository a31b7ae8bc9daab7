"""Small files, made here."""

import zlib
from io import BytesIO

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from assistant.attachments import uploads


def picture(kind="JPEG", size=(60, 40), mode="RGB", colour="red", **options):
    Image.new(mode, size, colour).save(written := BytesIO(), kind, **options)
    return written.getvalue()


def pdf(text="Paid 40 euros.", *, pages=1, times=1, trailer=""):
    drawing = zlib.compress(f"BT /F 10 Tf 20 700 Td ({text}) Tj ET\n".encode() * times)
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    page = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 3 0 R/Resources{font}>>"
    kids = " ".join(f"{4 + number} 0 R" for number in range(pages))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]>>".encode(),
        b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(drawing), drawing),
        *[page.encode()] * pages,
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(objects, start=1))
    return b"%PDF-1.4\n" + body + f"trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def upload(user, name="lamp.jpg", data=None):
    return uploads.take(SimpleUploadedFile(name, picture() if data is None else data), actor=user)


def stored(user, name="lamp.jpg"):
    """Without the cost of decoding it."""
    data = name.encode()
    fields = {"media_type": "image/jpeg", "size": len(data), "sha256": data.hex()}
    return user.attachments.create(name=name, content=data, scaled=picture(), **fields)
