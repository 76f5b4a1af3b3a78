"""Evidence rows for the passages that a reviewer selected in the browser, or pasted as a note."""

from itertools import accumulate
from typing import cast

from pipeline.domain import ids
from pipeline.domain.documents import Document, Passages
from pipeline.domain.rows import EvidenceRow
from pipeline.ledger import Ledger

_MIN_PASTED_LENGTH = 20
_CONTEXT_LENGTH = 160  # characters of `text_before` and `text_after`


def build_attached_evidence(document: Document, passages: Passages, index: int) -> EvidenceRow:
    """The ids and the document's metadata are filled in when the review is applied."""
    passage, texts = passages[index], passages.texts
    return cast(
        "EvidenceRow",
        {
            **dict.fromkeys(EvidenceRow.__annotations__),
            **{name: value for name, value in passage._asdict().items() if name != "text"},
            "quote": passage.text,
            "document": document.name,
            "document_id": ids.make_document_id(document.name, document.sha256),
            "page_end": passage.page_end or passage.page,
            "text_before": " ".join(texts[max(index - 1, 0) : index])[-_CONTEXT_LENGTH:],
            "text_after": " ".join(texts[index + 1 : index + 2])[:_CONTEXT_LENGTH],
        },
    )


def extract_pasted_text(note: str) -> str | None:
    """Only a whole note counts: a quote inside a remark may be the passage that the reviewer disputes."""
    text = note.strip().strip('"“” ')
    return text if len(text) >= _MIN_PASTED_LENGTH else None


def find_pasted_evidence(ledger: Ledger, subject: str, note: str) -> list[EvidenceRow]:
    """Return the passages that hold the first occurrence of `note` in each of the subject's documents."""
    if not (pasted_text := extract_pasted_text(note)):
        return []
    words, rows = " ".join(pasted_text.split()), []
    for document in ledger.subjects.get(subject).readable:
        passages = ledger.readings.passages(document.reading.id)
        texts = [" ".join(text.split()) for text in passages.texts]
        if (start := " ".join(texts).find(words)) >= 0:
            offsets = list(accumulate((len(text) + 1 for text in texts), initial=0))
            indexes = [i for i in range(len(texts)) if offsets[i] < start + len(words) and start < offsets[i + 1]]
            rows += [build_attached_evidence(document, passages, index) for index in indexes]
    return rows
