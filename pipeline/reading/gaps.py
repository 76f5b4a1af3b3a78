"""Constructors for reading gaps, each with a cause and a corrective action."""

from collections.abc import Sequence

from pipeline.domain.documents import ReadingGap
from pipeline.reading import limits


class UnreadableError(Exception):
    """Raised by a format's reader when none of the file can be read."""

    def __init__(self, gap: ReadingGap) -> None:
        super().__init__(gap.detail)
        self.gap = gap


def create_inaccessible_gap(cause: str) -> ReadingGap:
    return ReadingGap(
        kind="inaccessible",
        detail=f"It could not be opened: {cause}.",
        action="Check that it is there and may be read (with `cluster`, on every worker), then run the job again.",
    )


def create_empty_gap(detail: str) -> ReadingGap:
    return ReadingGap(kind="empty", detail=detail, action="Ask for the document again.")


def create_damaged_gap(detail: str) -> ReadingGap:
    return ReadingGap(kind="damaged", detail=detail, action="Open it and save it again, or ask for another copy.")


def create_locked_gap(passwords: Sequence[str]) -> ReadingGap:
    return ReadingGap(
        kind="locked",
        detail="The file needs a password" + (", and none of those given opens it." if passwords else "."),
        action="Put its password in CITEBATCH_PASSWORDS (one a line), or ask for an unlocked copy.",
    )


def create_encrypted_gap(detail: str) -> ReadingGap:
    """No password in CITEBATCH_PASSWORDS would help."""
    return ReadingGap(kind="locked", detail=detail, action="Open it, and save what it holds without the protection.")


def create_web_page_gap(expected: str) -> ReadingGap:
    return ReadingGap(
        kind="web_page",
        detail=f"The file is a web page, not {expected}: most often a sign-in or error page saved in its place.",
        action="Sign in and download the document again. If the page is the document, rename it to .html.",
    )


def create_unsupported_gap(detail: str, action: str = "Save it as PDF, DOCX, XLSX or text.") -> ReadingGap:
    return ReadingGap(kind="unsupported", detail=detail, action=action)


def too_large(detail: str, action: str = "Split it into smaller files.") -> ReadingGap:
    return ReadingGap(kind="too_large", detail=detail, action=action)


def too_many_pages(count: int, unit: str = "pages") -> ReadingGap:
    return too_large(f"It has {count:,} {unit}; the limit is {limits.PAGES:,}.")
