"""A stored file on its way out: as a download or a plain picture, and never as a page."""

from typing import Self
from uuid import UUID

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from pydantic import BaseModel, Field

from assistant.models import Attachment
from assistant.providers.base import PDF


class AttachmentOut(BaseModel):
    id: UUID
    name: str
    media_type: str
    sha256: str = Field(description="Of what is stored. An image is encoded again.")

    @classmethod
    def of(cls, file: Attachment) -> Self:
        return cls.model_validate(file, from_attributes=True)


def response(file: Attachment, *, is_small: bool = False) -> HttpResponse:
    is_pdf = file.media_type == PDF
    headers = {
        "Content-Type": file.media_type,
        "Content-Disposition": content_disposition_header(is_pdf, file.name),
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
        "frame-ancestors 'none'; sandbox",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Cache-Control": "private, no-store",
    }
    data = file.scaled if is_small and not is_pdf else file.content
    return HttpResponse(bytes(data), headers=headers)
