from base64 import b64decode
from datetime import timedelta
from hashlib import sha256
from io import BytesIO

import pytest
from django.utils import timezone
from PIL import ExifTags, Image

from assistant.attachments import decoding, reading, uploads
from assistant.models import Attachment
from project.accounts.models import User
from project.core.errors import ForbiddenError, InvalidError, LimitError
from tests.assistant.attachments.files import pdf, picture, stored, upload
from tests.support.driving import recorded

LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


def test_a_photo_is_turned_upright_and_loses_all_but_its_pixels(customer):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret"
    data = picture(size=(2400, 600), exif=exif, comment="secret", xmp=b"secret") + b"secret"
    file = upload(customer, "lamp\u202e.html", data)
    assert (file.name, file.media_type, file.size) == ("lamp .jpg", "image/jpeg", len(data))
    assert file.sha256 == sha256(file.content).hexdigest()
    for copy, size in [(file.content, (600, 2400)), (file.scaled, (500, 2000))]:
        image = Image.open(BytesIO(copy))
        assert (image.format, image.size, dict(image.getexif())) == ("JPEG", size, {})
        assert b"secret" not in copy


@pytest.mark.parametrize(
    ("kind", "mode", "colour", "becomes", "pixel"),
    [
        ("JPEG", "CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("PNG", "I;16", 128 * 257, "PNG", (128, 128, 128)),
        ("PNG", "RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
        ("GIF", "P", "blue", "PNG", (0, 0, 255)),
        ("WEBP", "RGB", "blue", "JPEG", (0, 0, 255)),
    ],
)
def test_each_kind_of_image_keeps_its_look(kind, mode, colour, becomes, pixel):
    found = decoding.read_image(picture(kind, mode=mode, colour=colour), 10**8)
    image = Image.open(BytesIO(b64decode(found["scaled"])))
    assert (image.format, found["media_type"]) == (becomes, f"image/{becomes.lower()}")
    assert image.getpixel((5, 5)) == pytest.approx(pixel, abs=4)


def test_a_pdf_is_kept_as_it_came_with_its_text(customer):
    file = upload(customer, "receipt.jpg", data := pdf(pages=2))
    assert (file.name, file.content, file.pages) == ("receipt.pdf", data, 2)
    assert file.text == "Paid 40 euros.\n\nPaid 40 euros."


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>", "not a photo or a PDF"),
        (picture(size=(400, 400))[:1000], "could not be read"),
        (picture("PNG", (1001, 1000), "1", 0), "1 megapixels"),
        (picture("PNG", (3000, 3000), "1", 0), "1 megapixels"),
        (b"%PDF-1.4 and no more", "could not be read"),
        (pdf(pages=101), "100 pages"),
        (pdf(trailer=LOCK), "needs a password"),
        (bytes(2**20 + 1), "1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file(customer, settings, data, why):
    settings.SAYSO_MAX_ATTACHMENT_MB = settings.SAYSO_MAX_ATTACHMENT_MEGAPIXELS = 1
    with pytest.raises(InvalidError, match=f"“mine.png”.*{why}"):
        upload(customer, "mine.png", data)
    assert not Attachment.objects.exists()


def test_a_file_that_takes_too_long_is_given_up(customer, monkeypatch):
    monkeypatch.setattr(reading, "SECONDS", 0.2)
    with pytest.raises(InvalidError, match="too complex"):
        upload(customer, "heavy.pdf", pdf(times=500_000))


def test_visitors_wait_for_each_other_and_no_customer_for_them(customer, monkeypatch):
    first, second = [User(pk=pk, is_visitor=True) for pk in (-1, -2)]
    run = reading._run

    def while_the_first_is_read(*arguments):
        monkeypatch.setattr(reading, "_run", run)
        with pytest.raises(LimitError):
            reading.read("b.jpg", picture(), sender=second)
        assert reading.read("c.jpg", picture(), sender=customer)
        return run(*arguments)

    monkeypatch.setattr(reading, "WAIT_SECONDS", 0)
    monkeypatch.setattr(reading, "_run", while_the_first_is_read)
    assert reading.read("a.jpg", picture(), sender=first)


def test_a_day_has_an_allowance(customer):
    Attachment.objects.filter(pk=stored(customer).pk).update(size=200 * 2**20)
    with pytest.raises(LimitError, match=r"lamp\.jpg.*200 MB"):
        upload(customer)
    assert len(recorded("limit.reached")) == 1
    Attachment.objects.update(created_at=timezone.now() - timedelta(hours=25))
    assert upload(customer)


def test_a_visitor_must_have_proved_an_address(customer):
    customer.is_visitor, customer.verified_email = True, ""
    with pytest.raises(ForbiddenError):
        upload(customer)
    customer.verified_email = "someone@example.com"
    assert upload(customer)


def test_only_old_unsent_files_are_cleared(chat, customer):
    sent, _forgotten = stored(customer), stored(customer)
    chat.send("", attachments=[sent.pk])
    Attachment.objects.update(created_at=timezone.now() - timedelta(hours=25))
    fresh = stored(customer)
    uploads.clear_unsent()
    assert set(Attachment.objects.all()) == {sent, fresh}
