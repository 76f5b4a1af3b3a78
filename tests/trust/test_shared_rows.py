"""Rows that share a passage are still told apart, and keep their column headings."""

from pipeline.analysis.corpus import Corpus, CorpusEntry
from pipeline.domain.documents import Passages, Reading, pack
from pipeline.domain.tasks import Cite
from pipeline.engines.local.sentences import split
from pipeline.reading.splitting import Block, to_passages
from tests.reading.pdf.building import sentences

HEADINGS = "Record | Basic plan | Enterprise plan"
ROWS = [HEADINGS, *[f"Record type {number} | {number} days | {number + 90} days" for number in range(90)]]
PASSAGES = to_passages(
    [Block(" ".join(sentences(400)), page=1), *[Block(row, "row", page=2, columns=HEADINGS) for row in ROWS]]
)


def test_an_excerpt_of_a_far_row_holds_the_headings():
    packed = pack(Reading(passages=PASSAGES))
    entry = CorpusEntry("key", "plans.pdf", len(PASSAGES), packed.summary.characters, lambda: Passages(packed.passages))

    (source,) = Corpus([entry]).get_excerpts([Cite("key", len(PASSAGES) - 1)])

    assert any(text.startswith(f"{HEADINGS} ¶ ") for text in source.texts)


def test_the_local_engine_judges_each_row_alone():
    assert split(passage.text for passage in PASSAGES if passage.page == 2).texts == ROWS
