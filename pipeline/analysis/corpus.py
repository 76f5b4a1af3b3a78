"""A subject's documents as one run of passages, which a request shows whole, in parts or in excerpts."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from pipeline.domain.documents import ROW_BREAK, Passages
from pipeline.domain.task_specs import Span
from pipeline.domain.tasks import Cite, PdfFile, Quote, Source, SourceSelection

PASSAGE_OVERHEAD = 50  # what sending a passage costs beyond its text, in characters
_OVERLAP_PASSAGES = 3
_OVERLAP_SHARE = 0.1
_OPENING_PASSAGES = 2  # a document's first passages say what it is, between whom and of when
_MAX_HEADING_DISTANCE = 2_000  # passages
_CHARACTERS_BEFORE, _CHARACTERS_AFTER = 500, 250


class CorpusEntry(NamedTuple):
    key: str
    title: str
    size: int  # passages
    characters: int
    load: Callable[[], Passages]
    date: str | None = None
    type: str | None = None
    pdf: PdfFile | None = None


class Corpus:
    def __init__(self, entries: Sequence[CorpusEntry], *, contiguous: bool = True) -> None:
        """Without `contiguous`, a document's passages are separate quotes, and none is another's context."""
        self.entries = {entry.key: entry for entry in entries}
        self._contiguous = contiguous
        self._starts = list(accumulate((entry.size for entry in entries), initial=0))
        self._loaded: dict[str, Passages] = {}
        self.full_span: Span = (0, self._starts[-1])

    def get_passages(self, key: str) -> Passages:
        if key not in self._loaded:
            self._loaded[key] = self.entries[key].load()
        return self._loaded[key]

    def get_weight(self, span: Span) -> int:
        if span == self.full_span:
            return sum(entry.characters + entry.size * PASSAGE_OVERHEAD for entry in self.entries.values())
        return self._weights[span[1]] - self._weights[span[0]]

    def split_span(self, span: Span, limit: int) -> list[Span]:
        """Cover the span in even parts under the limit, each reaching a little back so that no clause is cut."""
        weight = self.get_weight(span)
        if span == self.full_span and weight <= limit:
            return [span]
        part_size = limit * (1 - _OVERLAP_SHARE)
        part_size = min(part_size, weight / -(-weight // max(part_size, 1)) * 1.1)
        weights, found = self._weights, []
        start, end = span
        while start < end:
            stop = min(max(bisect_right(weights, weights[start] + part_size) - 1, start + 1), end)
            overlap_start = max(start - _OVERLAP_PASSAGES, 0)
            while weights[start] - weights[overlap_start] > limit * _OVERLAP_SHARE:
                overlap_start += 1
            found.append((overlap_start, stop))
            start = stop
        return found

    def get_sources(self, span: Span, *, as_pdf: bool = False) -> tuple[Source, ...]:
        found = []
        for entry, start in zip(self.entries.values(), self._starts, strict=False):
            if passage_indexes := range(max(span[0] - start, 0), min(span[1] - start, entry.size)):
                found.append(self._make_source(entry, passage_indexes, as_pdf and len(passage_indexes) == entry.size))
        return tuple(found)

    def get_excerpts(self, cites: Iterable[Cite]) -> tuple[Source, ...]:
        indexes_by_key: dict[str, set[int]] = {}
        for key, index in cites:
            indexes_by_key.setdefault(key, set(range(_OPENING_PASSAGES))).update(self._list_context_indexes(key, index))
        return tuple(
            self._make_source(
                entry, sorted(index for index in indexes_by_key[key] if 0 <= index < entry.size), as_pdf=False
            )
            for key, entry in self.entries.items()
            if key in indexes_by_key
        )

    def deserialize_sources(self, recorded: Sequence[Any]) -> list[SourceSelection]:
        """The reverse of `serialize_sources`."""
        return [
            SourceSelection(key, self.get_passages(key), range(*selection) if len(selection) == 2 else selection[0])
            for key, *selection in recorded
        ]

    def get_quote(self, cite: Cite) -> Quote:
        entry, passages = self.entries[cite.source], self.get_passages(cite.source)
        passage = passages[cite.passage]
        before, after = (
            passages.get_context(cite.passage, _CHARACTERS_BEFORE, _CHARACTERS_AFTER) if self._contiguous else ("", "")
        )
        return Quote(
            text=passage.text,
            before=before,
            after=after,
            section=passage.section,
            title=entry.title if len(self.entries) > 1 or not self._contiguous else "",
            date=entry.date,
            type=entry.type,
        )

    def get_pages(self, span: Span) -> set[tuple[str, str | None, int]]:
        """The pages that a span touches, each with its document and attachment."""
        return {
            (source.key, passage.attachment, page)
            for source in self.get_sources(span)
            for passage in map(source.passages.__getitem__, source.passage_indexes)
            if passage.page
            for page in range(passage.page, (passage.page_end or passage.page) + 1)
        }

    def _list_context_indexes(self, key: str, index: int) -> list[int]:
        """An exception may follow in another section, but a passage continues only one of its own section."""
        passages = self.get_passages(key)
        section = passages[index].section
        is_section_start = index > 0 and section and passages[index - 1].section not in (None, section)
        return [self._find_heading_index(key, index), *([] if is_section_start else [index - 1]), index, index + 1]

    def _find_heading_index(self, key: str, index: int) -> int:
        """The passage that names this one's columns or opens its section, without which an excerpt may mislead."""
        passages = self.get_passages(key)
        if section := passages[index].section:
            for earlier in range(index, max(index - _MAX_HEADING_DISTANCE, -1), -1):
                text = passages.texts[earlier]
                if any(map(section.endswith, text.split(ROW_BREAK))) or text.lstrip("# ").startswith(section):
                    return earlier
        return index

    def _make_source(self, entry: CorpusEntry, passage_indexes: Sequence[int], as_pdf: bool) -> Source:
        return Source(
            key=entry.key,
            title=entry.title,
            passages=self.get_passages(entry.key),
            passage_indexes=passage_indexes,
            date=entry.date,
            type=entry.type,
            pdf=entry.pdf if as_pdf else None,
        )

    @cached_property
    def _weights(self) -> list[int]:
        each = (len(text) + PASSAGE_OVERHEAD for key in self.entries for text in self.get_passages(key).texts)
        return list(accumulate(each, initial=0))


def serialize_sources(sources: Sequence[Source]) -> list[Any]:
    """What a request holds at each position. It is stored with the request, and alone resolves its citations."""
    return [
        [s.key, s.passage_indexes.start, s.passage_indexes.stop]
        if isinstance(s.passage_indexes, range)
        else [s.key, list(s.passage_indexes)]
        for s in sources
    ]
