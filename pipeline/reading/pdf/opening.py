"""Open a PDF, or say why it cannot be opened."""

from collections.abc import Sequence

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.domain.documents import ReadingGap

_REQUEST_COPY_ACTION = "Download it again, or ask the sender for another copy."


def open_pdf(data: bytes, passwords: Sequence[str]) -> tuple[pdfium.PdfDocument, str] | ReadingGap:
    """The document, and the password that opened it."""
    for password in ("", *passwords):
        try:
            return pdfium.PdfDocument(data, password=password or None), password
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_SECURITY:
                return ReadingGap(
                    kind="locked",
                    detail="The PDF is locked by a certificate or by rights management.",
                    action="Ask the sender for an unprotected copy.",
                )
            if error.err_code != raw.FPDF_ERR_PASSWORD:
                return _diagnose_open_failure(data)
    return ReadingGap(
        kind="locked",
        detail="The PDF needs a password" + (", and none of those given opens it." if passwords else "."),
        action="Put its password in CITEBATCH_PASSWORDS (one a line), or ask for an unlocked copy.",
    )


def _diagnose_open_failure(data: bytes) -> ReadingGap:
    """PDFium gives one error for all of these."""
    head = data[:2048].lower()
    if not data.strip(b"\0 \t\r\n"):
        return ReadingGap(kind="empty", detail="The file is empty.", action=_REQUEST_COPY_ACTION)
    if b"%pdf-" in head:
        cause = "its structure cannot be read" if b"%%EOF" in data[-2048:] else "it is cut off before its end"
        return ReadingGap(kind="damaged", detail=f"The PDF is damaged: {cause}.", action=_REQUEST_COPY_ACTION)
    if any(tag in head for tag in (b"<!doctype html", b"<html", b"<head", b"<body")):
        return ReadingGap(
            kind="not_pdf",
            detail="The file is a web page, not a PDF: probably a login or error page saved in its place.",
            action="Sign in and download the document again.",
        )
    return ReadingGap(
        kind="not_pdf",
        detail="The file is not a PDF.",
        action="Give it the extension of its real format, or ask the sender for another copy.",
    )
