"""Links from a report to its documents."""

import re
from pathlib import PureWindowsPath
from urllib.parse import quote

from pipeline.domain.rows import DocumentRow, EvidenceRow

_SAFE_URL = re.compile(r"(https?|file)://", re.IGNORECASE)
_SCHEME = re.compile(r"[^/]*:")
# No brackets, quotes or spaces are left, so a link cannot end early in HTML or in Markdown.
_SAFE_URL_CHARACTERS = "/:?#@&=+,;%!$~"


def build_document_link(document: DocumentRow, link_base: str | None) -> str | None:
    """Return None if no location has a scheme that a browser can follow safely, as with `s3://` or `javascript:`."""
    if (url := (document["url"] or "").strip()) and (link := _build_absolute_url(url)):
        return link
    if link_base:
        base = _build_absolute_url(link_base) or _build_relative_url(link_base)
        if base:
            return base + ("" if base.endswith(("/", "=")) else "/") + quote(document["document"])
    return _build_absolute_url(document["location"])


def get_linked_page(evidence: EvidenceRow) -> int | None:
    # An attachment's page is not a page of the file that holds it.
    return None if evidence["attachment"] else evidence["page"]


def build_page_link(link: str | None, evidence: EvidenceRow) -> str | None:
    page = get_linked_page(evidence)
    return f"{link.partition('#')[0]}#page={page}" if link and page else link


def _build_absolute_url(location: str) -> str | None:
    if _SAFE_URL.match(location):
        return quote(location, safe=_SAFE_URL_CHARACTERS)
    if location.startswith("/"):
        return "file://" + quote(location)
    windows_path = PureWindowsPath(location)
    if not windows_path.is_absolute():
        return None
    # A UNC path already starts with the two slashes and the host.
    return ("file:" if windows_path.drive.startswith("\\") else "file:///") + quote(windows_path.as_posix(), safe="/:")


def _build_relative_url(location: str) -> str | None:
    return None if _SCHEME.match(location) else quote(location.replace("\\", "/"))
