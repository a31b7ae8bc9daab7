"""A program that reads one upload. It knows nothing of Django, and may be killed at any time.

The file comes on standard input, and the limits as arguments. It prints JSON: the attachment's
fields, or why it is `refused`.
"""

import json
import resource
import sys
import time
from base64 import b64encode
from contextlib import suppress
from io import BytesIO
from typing import Any

from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "AVIF", "HEIF"]
# The most pixels, and the longest side, of what is kept and of what a model gets.
KEPT, SCALED = (16_000_000, 16_000), (1_150_000, 2000)
MOST_CHARACTERS = 200_000
PDF_BYTES, IMAGE_BYTES = 2**29, 2**31
# Of the processor's time. After the first, a PDF's remaining pages go without their text.
TEXT_SECONDS, PDF_SECONDS, IMAGE_SECONDS = 2, 4, 12


def read_pdf(data: bytes, most_pages: int) -> dict[str, Any]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (
            pypdfium2.raw.FPDF_ERR_PASSWORD,
            pypdfium2.raw.FPDF_ERR_SECURITY,
        )
        return {"refused": "locked" if is_locked else "broken"}
    if len(document) > most_pages:
        return {"refused": "pages"}
    text = ""
    for page in document:
        text += page.get_textpage().get_text_bounded().replace("\r\n", "\n") + "\n\n"
        page.close()
        if len(text) > MOST_CHARACTERS or time.process_time() > TEXT_SECONDS:
            break
    text = text[:MOST_CHARACTERS].strip()
    return {"media_type": "application/pdf", "pages": len(document), "text": text}


def read_image(data: bytes, most_pixels: int) -> dict[str, Any]:
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, decode_threads=1)
    Image.MAX_IMAGE_PIXELS = most_pixels
    try:
        image: Image.Image = Image.open(BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        return {"refused": "kind"}
    except Image.DecompressionBombError:
        return {"refused": "pixels"}
    if image.width * image.height > most_pixels:
        return {"refused": "pixels"}
    kind = "PNG" if image.format in ("PNG", "GIF") else "JPEG"
    ImageOps.exif_transpose(image, in_place=True)
    kept = _within(_in_srgb(image), *KEPT)
    return {
        "media_type": f"image/{kind.lower()}",
        "content": _encoded(kept, kind),
        "scaled": _encoded(_within(kept, *SCALED), kind),
    }


def _in_srgb(image: Image.Image) -> Image.Image:
    """Opaque too, so that a model sees nothing that a person would not."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        # Converting would clip 16 bits to white.
        image = image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        see_through, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(see_through, mask=see_through)
    if profile:
        # A broken profile spoils only the shades.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
            )
    return image.convert("RGB")


def _within(image: Image.Image, pixels: int, side: int) -> Image.Image:
    scale = min(1, (pixels / (image.width * image.height)) ** 0.5, side / max(image.size))
    size = max(1, int(image.width * scale)), max(1, int(image.height * scale))
    return image.resize(size, reducing_gap=2)


def _encoded(image: Image.Image, kind: str) -> str:
    # Pillow would carry over a comment and a colour profile.
    image.info.clear()
    image.save(written := BytesIO(), kind, quality=88, compress_level=3)
    return b64encode(written.getvalue()).decode()


def main(most_pixels: int, most_pages: int) -> None:
    data = sys.stdin.buffer.read()
    is_pdf = data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-")
    seconds, memory = (PDF_SECONDS, PDF_BYTES) if is_pdf else (IMAGE_SECONDS, IMAGE_BYTES)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    json.dump(read_pdf(data, most_pages) if is_pdf else read_image(data, most_pixels), sys.stdout)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
