"""Detects a file's format from its signature, or else from its extension."""

import re
from typing import Literal

from pipeline.reading import gaps
from pipeline.reading.gaps import UnreadableError

Format = Literal["pdf", "image", "zip", "7z", "tar", "ole", "rtf", "html", "mail", "csv", "markdown", "text"]

HEIF_SIGNATURE = re.compile(rb".{4}ftyp(?:hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL)
_SIGNATURES: dict[Format, re.Pattern[bytes]] = {
    "pdf": re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d"),
    "zip": re.compile(rb"PK(?:\x03\x04|\x05\x06|\x07\x08)"),
    "ole": re.compile(rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    "7z": re.compile(rb"7z\xbc\xaf\x27\x1c"),
    "tar": re.compile(
        rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd|.{257}ustar(?:\x00|  \x00)", re.DOTALL
    ),
    "rtf": re.compile(rb"\{\\rtf"),
    "image": re.compile(
        rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II[*+]\x00|MM\x00[*+]"
        rb"|RIFF.{4}WEBP|BM.{4}\x00{4}|\x00{3}\x0cjP  |.{4}ftypavif|" + HEIF_SIGNATURE.pattern,
        re.DOTALL,
    ),
}
_WEB_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?:<\?xml[^>]*>|<!--.*?-->)\s*+)*+<(?:!doctype html|html|head|body|script|meta|title)\b",
    re.IGNORECASE | re.DOTALL,
)
_MAIL = re.compile(rb"(?:Received|Return-Path|Delivered-To|MIME-Version|Message-ID): ", re.IGNORECASE)
_TEXT_FORMATS: dict[str, Format] = {
    **dict.fromkeys(("txt", "text", "log", "rst", "adoc", "tex", "json", "jsonl", "xml", "yaml", "yml"), "text"),
    **dict.fromkeys(("toml", "ini", "ics", "vcf", "srt", "vtt", ""), "text"),
    **dict.fromkeys(("md", "markdown"), "markdown"),
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("eml", "mht", "mhtml"), "mail"),
    **dict.fromkeys(("csv", "tsv"), "csv"),
}
_BINARY_DESCRIPTIONS = {
    "pdf": "a PDF",
    "zip": "a ZIP archive",
    "msg": "an Outlook message",
    **dict.fromkeys(("7z", "tar", "gz", "tgz", "bz2", "xz"), "an archive"),
    **dict.fromkeys(("docx", "docm", "dotx", "doc", "odt", "rtf"), "a word-processor document"),
    **dict.fromkeys(("xlsx", "xlsm", "xltx", "xlsb", "xls", "ods"), "a workbook"),
    **dict.fromkeys(("pptx", "pptm", "ppsx", "ppt", "odp"), "a presentation"),
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "tif", "tiff", "webp", "bmp", "heic", "heif"), "a picture"),
}
_UNSUPPORTED_ACTIONS = {
    "rar": "Unpack it, or pack it again as ZIP.",
    **dict.fromkeys(("pst", "ost", "mbox"), "Export its messages as .eml files."),
    **dict.fromkeys(("gdoc", "gsheet", "gslides", "url", "webloc", "lnk", "icloud"), "Download the file it points to."),
    **dict.fromkeys(("crdownload", "part", "partial"), "The download did not finish: download it again."),
    **dict.fromkeys(("emf", "wmf", "svg"), "Save it as PNG, JPEG or PDF."),
}


def get_extension(name: str) -> str:
    """Return an empty string if `name` has none, as in `Terms v1.2` or `Acme Inc. terms`."""
    match = re.search(r"\.(7z|[a-z][a-z0-9]{0,9})\s*$", name.lower())
    return match[1] if match else ""


def detect(name: str, data: bytes) -> Format:
    if not data:
        raise UnreadableError(gaps.create_empty_gap("The file is empty."))
    for candidate, signature in _SIGNATURES.items():
        if signature.match(data):
            return candidate
    extension = get_extension(name)
    extension_format = _TEXT_FORMATS.get(extension)
    if extension_format in ("html", "mail", "markdown"):
        return extension_format
    if _WEB_PAGE.match(data, 0, 8192):
        return _classify_web_page(extension, data)
    if extension in ("", "doc") and _MAIL.match(data):  # wikis export a page "to Word" as a MIME message
        return "mail"
    if extension_format:
        return extension_format
    if extension == "pdf" and b"%PDF-" in data[:1024]:
        return "pdf"
    if extension in _BINARY_DESCRIPTIONS:
        raise UnreadableError(
            gaps.create_damaged_gap(
                f"The file is named as {_BINARY_DESCRIPTIONS[extension]}, but does not begin like one."
            )
        )
    detail = f"Files of type .{extension} are not read."
    action = _UNSUPPORTED_ACTIONS.get(extension)
    raise UnreadableError(
        gaps.create_unsupported_gap(detail, action) if action else gaps.create_unsupported_gap(detail)
    )


def _classify_web_page(extension: str, data: bytes) -> Format:
    is_office_export = extension in ("doc", "xls") and b"urn:schemas-microsoft-com:office" in data[:8192]
    if extension in ("csv", "tsv") or (extension in _BINARY_DESCRIPTIONS and not is_office_export):
        raise UnreadableError(gaps.create_web_page_gap(_BINARY_DESCRIPTIONS.get(extension, "a table")))
    return "html"
