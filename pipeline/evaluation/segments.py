"""How subjects are grouped by kind, in audits and in accuracy figures."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from pipeline.domain.rows import DocumentRow

MAX_NAMED_TYPES = 2


def document_type(documents: Iterable[DocumentRow]) -> str:
    """The `type` in the metadata sheet or, failing that, the file's extension."""
    types = {row["document_type"] or PurePosixPath(row["document"]).suffix[1:].lower() or "other" for row in documents}
    return " + ".join(sorted(types)) if 0 < len(types) <= MAX_NAMED_TYPES else "mixed"
