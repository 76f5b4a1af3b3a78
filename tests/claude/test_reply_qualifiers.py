"""The parser accepts what it recognizes, and drops nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.domain.documents import Passage, Passages, Reading, pack
from pipeline.domain.questions import Question
from pipeline.domain.tasks import Section, SourceSelection
from pipeline.domain.values import parse_answer
from pipeline.engines.claude import replies
from tests.claude.responses import build_block, build_response, list_claims, parse_answers, parse_reply

EVIDENCE = ["## a\n", build_block("Data is encrypted.", 1), "\n"]
LIST_QUESTION = Question(id="a", question="Which hosts?", type="list")
QUALIFIERS = [
    "Revised answer: 400 days",
    "Missing information: backups",
    "**Caveat:** only in the EU",
    "Note: backups are not encrypted.",
    "However, backups are excluded.",
    "(backups are not encrypted)",
    "- except backups",
    "Backups excluded",
    "> This holds for one product.",
    "Basis: a draft",
    "Basis: inferred",
    "Not stated: whether backups are covered",
    "### Caveats\nBackups are excluded.",
    "## Correction\nAnswer: 400 days",
    "**Backups are excluded**",
    "Answer: 400 days",
    "ただし、バックアップを除く。",
]


def is_plain(section, question):
    section = section.resolve_for(question)
    is_qualified = parse_answer(question, section.answer).qualified
    return not (section.missing or section.is_inferred or section.unparsed_text or is_qualified)


@given(
    st.sampled_from([("yes_no", "yes"), ("number", "30 days"), ("date", "2027-03-04"), ("text", "New York")]),
    st.sampled_from(QUALIFIERS) | st.from_regex(r"[A-Za-z]{3,9}( [a-z]{2,9}){1,6}\.?", fullmatch=True),
    st.sampled_from(["\n", "\n\n", "\r\n", "\nMissing: none\n", "\n---\n"]),
    st.sampled_from([None, 0]),
    st.sampled_from(["\n\n## b\nAnswer: not stated", "\n\nNot stated: b"]),
)
def test_a_line_under_the_answer_never_leaves_it_plain(typed_answer, qualifier, separator, cited_index, ending):
    answer_type, answer = typed_answer
    question = Question(id="a", question="?", type=answer_type)
    start = [*EVIDENCE, f"Answer: {answer}{separator}"]
    assert is_plain(parse_reply(*start, ending)["a"], question)

    section = parse_reply(*start, build_block(qualifier, cited_index), ending).get("a")

    assert section is None or not is_plain(section, question)


@pytest.mark.parametrize(
    "reply",
    [
        ["Note: the source is an unsigned draft.\n## kept\n", build_block("It is erased.", 0), "\nAnswer: yes"],
        ["## kept\n", build_block("It is erased.", 0), "\nCaveat: not backups.\nAnswer: yes"],
        ["## kept\nAnswer: yes\n", build_block("It is erased.", 0), "\n", build_block("However, backups stay.", 1)],
        ["## kept\nAnswer: yes\n\nNot stated: sold\n\nOn reflection, kept holds only for tickets."],
        ["## kept\nAnswer: yes\n\nNot stated: sold\n\nCaution: the annexes were illegible."],
        ["## kept\nAnswer: yes\n## sold\nAnswer: no\nFor kept, read no."],
        ["## kept\nAnswer: yes\n## sold\nAnswer: no\n## kept\nThis excludes backups."],
        ["## kept\nAnswer: yes\nNot stated: sold\n\n## sold\nAnswer: not stated"],
        ["## kept\nAnswer: yes\n## kept\nAnswer: yes\nMissing: backups"],
    ],
)
def test_a_qualifier_elsewhere_in_the_reply_reaches_its_answer(reply):
    section = parse_reply(*reply, ids=("kept", "sold"))["kept"]

    assert section.answer == "yes"
    assert section.unparsed_text or section.missing


@pytest.mark.parametrize("markup", ["</question>", "---", "<br>", "```", "***\n</answers>"])
def test_markup_under_the_answer_qualifies_nothing(markup):
    assert parse_reply(*EVIDENCE, f"Answer: yes\n{markup}") == parse_reply(*EVIDENCE, "Answer: yes")


def test_cited_evidence_may_follow_an_answer_that_comes_first():
    section = parse_reply("## a\nAnswer: yes\n", build_block("Data is encrypted.", 1))["a"]

    assert (list_claims(section), section.unparsed_text) == ([("Data is encrypted.", [1])], "")


@pytest.mark.parametrize(
    "answer",
    [
        "Answer: AWS\nAlibaba Inc.\nGoogle",
        "Answer: AWS |\nAlibaba Inc. |\nGoogle",
        "Answer: AWS | Alibaba Inc.\n| Google",
        "Answer: - AWS\n- Alibaba Inc.\n- Google",
        "Answer:\nAWS\nAlibaba Inc.\nGoogle",
        "Answer:\n- AWS\n\n- Alibaba Inc.\n\n- Google",
        "**Answer:**\r\n\r\n1. AWS\r\n\r\n2. Alibaba Inc.\r\n3. **Google**\r\n",
    ],
)
def test_a_list_on_several_lines_is_whole(answer):
    section = parse_reply(*EVIDENCE, answer, "\n\n## b\nAnswer: no")["a"].resolve_for(LIST_QUESTION)

    assert (section.answer, section.unparsed_text) == ("AWS | Alibaba Inc. | Google", "")


@pytest.mark.parametrize("remark", ["The list may be incomplete.", "and others", "- Except in China", "Note: a draft"])
def test_a_remark_under_a_list_is_not_an_item(remark):
    section = parse_reply(*EVIDENCE, f"Answer: AWS\nGoogle\n{remark}")["a"].resolve_for(LIST_QUESTION)

    assert (section.answer, section.unparsed_text) == ("AWS | Google", remark.removeprefix("- "))


@pytest.mark.parametrize(
    ("lines", "is_inferred"),
    [
        ("Answer: yes\nBasis: inferred", True),
        ("**Basis:** Inferred from the general wording\nAnswer: yes", True),
        ("Answer: yes (Basis: inferred)", True),
        ("Answer: yes\nBasis: expressly stated", False),
        ("Answer: yes", False),
    ],
)
def test_the_basis_line(lines, is_inferred):
    section = parse_reply(*EVIDENCE, lines)["a"]

    assert (section.answer, section.is_inferred, section.unparsed_text) == ("yes", is_inferred, "")


@pytest.mark.parametrize("ending", ["Answer: not stated", "\nNot stated: a, b", "Answer: Not stated.\nNot stated: a"])
def test_not_stated_keeps_its_cited_near_miss(ending):
    section = parse_reply(*EVIDENCE, ending)["a"]

    assert section.answer.casefold().rstrip(".") == "not stated"
    assert (list_claims(section), section.unparsed_text) == ([("Data is encrypted.", [1])], "")


@pytest.mark.parametrize(
    "line",
    [
        "Not stated: nda-1, nda-10, 3.1 (b)",
        "**NOT STATED:** `nda-1`; NDA-10 and 3.1 (b).",
        "Not stated: nda-1, nda-10,\n3.1 (b), nda-99",
        "Not stated:\n- nda-1\n- nda-10\n\n- 3.1 (b)",
        "## Not stated\nnda-1, nda-10, 3.1 (b)",
    ],
)
def test_the_closing_line_answers_only_the_ids_that_it_lists(line):
    sections = parse_reply(*EVIDENCE, f"Answer: yes\n\n{line}", ids=("a", "nda-1", "nda-10", "3.1 (b)", "nda-2"))

    assert is_plain(sections.pop("a"), Question(id="a", question="?", type="yes_no"))
    assert sections == dict.fromkeys(("nda-1", "nda-10", "3.1 (b)"), Section("not stated"))


@pytest.mark.parametrize(
    "reply",
    [
        "Not stated: all the others",
        "Not stated: a, except in the annex",
        "## a\nAnswer: yes\n\nNot stated: a",
        "## a\nAnswer: yes\nAnswer: no\n\nNot stated: a",
        "> Not stated: a",
        "## a\nAnswer: not stated\nRevised answer: 400 days",
        "Not stated: a\n\nActually, the annex gives 400 days.",
    ],
)
def test_not_stated_that_is_vague_or_contradicted_answers_nothing(reply):
    assert parse_answers(reply) == {}


def test_a_truncated_closing_line_answers_nothing():
    reply = "## a\nAnswer: yes\nNot stated: nda-1"

    assert parse_answers(reply, ids=("a", "nda-1", "nda-10"), stop="max_tokens") == {"a": "yes"}


def test_a_closing_line_that_a_source_contains_answers_nothing():
    reading = Reading(passages=[Passage("Reviewers must reply Not stated: a, b", 0, 1)])
    source = SourceSelection("doc", Passages(pack(reading).passages), range(1))

    assert replies.decode_sections(build_response("Not stated: a, b"), ("a", "b"), [source]) == {}


@given(
    st.lists(
        st.tuples(st.from_regex(r"[A-Z][a-z]{1,6}\. [A-Z]\w? \| (\$\d{1,3} )?\| x", fullmatch=True), st.integers(0, 1)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(["Row: ", "- **Row:** ", "Row 7: "]),
)
def test_each_row_is_one_claim_with_its_own_citation(rows, label):
    blocks = [block for text, index in rows for block in (label, build_block(text, index), "\n")]

    section = parse_reply("## a\n", *blocks, f"Answer: {len(rows)} rows\n\nNot stated: b")["a"]

    assert list_claims(section) == [(text, [index]) for text, index in rows]
    assert all(claim.is_row for claim in section.claims)
    assert (section.answer, section.unparsed_text) == (f"{len(rows)} rows", "")


@given(
    st.lists(
        st.sampled_from(
            [
                "## a",
                "## b",
                "Row:",
                "Answer:",
                "Not stated:",
                "Basis:",
                "Missing:",
                "**",
                "- ",
                "a",
                "\n",
                "\n",
                " ",
                ". ",
                ", ",
            ]
        ),
        max_size=20,
    )
)
def test_no_sequence_of_labels_breaks_the_parser(fragments):
    for section in parse_reply("".join(fragments)).values():
        assert section.resolve_for(LIST_QUESTION).answer
