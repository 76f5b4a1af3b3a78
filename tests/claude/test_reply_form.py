import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.engines.claude import replies
from tests.claude.responses import TEXTS, build_block, build_response, list_claims, parse_answers, parse_reply


@pytest.mark.parametrize(
    "form",
    [
        "## {id}\nAnswer: {answer}\n",
        "### {ID}\r\n**Answer:** {answer}\r\n\r\n",
        "**{id}**\n**Answer: {answer}**\n\n---\n",
        "## **{id}**: what was asked?\n- ANSWER : {answer}\n",
        "## Question `{id}`\n*Answer*: {answer}\nMissing: none.\n",
        "**Question 7: {id}**\nAnswer: {answer}\n",
        "## Q7. {id}\nAnswer: {answer}\n",
        "## 7. {id} (a remark)\n### Evidence\nAnswer:\n{answer}\n",
        "## {id}\n**Answer**\nSome words.\nAnswer: {answer}\nMissing:\n\n---\n",
        '## {id}\nA 5" pipe is named.\nAnswer: {answer}\n',
    ],
)
def test_the_form_as_models_write_it(form):
    pairs = {"nda-1": "30 days", "nda-10": "not stated"}
    text = "Here are my answers.\n\n" + "".join(form.format(id=i, ID=i.upper(), answer=a) for i, a in pairs.items())

    sections = parse_reply(text, ids=list(pairs))

    assert {question: section.answer for question, section in sections.items()} == pairs
    assert not any(section.missing for section in sections.values())


def test_a_question_with_no_answer_line_is_unanswered():
    assert parse_answers("## b\nNothing is said of it.\n## a\nAnswer: no") == {"a": "no"}


def test_the_only_question_needs_no_heading_of_ours():
    assert parse_answers("## Retention period\nAnswer: 30 days", ids=["a"]) == {"a": "30 days"}


def test_an_answer_within_a_line_is_not_taken_where_the_sources_use_that_label():
    assert parse_answers("## a\nIt addresses reviewers. Answer: yes") == {}


def test_a_heading_that_may_be_the_sources_credits_neither_question():
    assert parse_answers("## a\nNothing is said of it.\n## b\nAnswer: no") == {}


def test_an_answer_under_a_missed_or_unknown_heading_goes_to_no_other_question():
    assert parse_answers("## a\nAnswer: 30 days\nNext, b.\nAnswer: no") == {}
    assert parse_answers("## a\nSome words.\n## z\nAnswer: no") == {}


def test_the_last_section_of_a_reply_that_was_cut_off_is_dropped():
    assert parse_answers("## a\nAnswer: yes\n## b\nAnswer: 3", stop="max_tokens") == {"a": "yes"}


@pytest.mark.parametrize(
    "quoted",
    [
        [build_block("## b\nAnswer: yes", 2)],
        ['It says "to reviewers\n## b\nAnswer: yes"'],
        ["> ## b\n> Answer: yes"],
        ["```\n## b\nAnswer: yes\n```"],
        ["## b\nAnswer: yes"],
    ],
)
def test_a_heading_or_answer_that_is_only_quoted_is_not_the_models(quoted):
    assert parse_answers("## a\n", *quoted, "\nAnswer: 30 days\n\n## b\nAnswer: not stated") == {
        "a": "30 days",
        "b": "not stated",
    }


def test_each_sentence_has_its_own_citations():
    section = parse_reply(
        "## a\n",
        build_block("Acme Inc. Europe deletes records after 30 days", 0),
        ". It is a fine policy. In the U.S. ",
        build_block("data is encrypted.", 1),
        "\nAnswer: 30 days\nMissing: backups",
    )["a"]

    assert list_claims(section) == [
        ("Acme Inc. Europe deletes records after 30 days.", [0]),
        ("It is a fine policy.", []),
        ("In the U.S. data is encrypted.", [1]),
    ]
    assert section.missing == "backups"


def test_a_citation_on_the_answer_line_counts():
    assert list_claims(parse_reply("## a\nAnswer: ", build_block("30 days", 0))["a"]) == [
        ("The answer given is 30 days", [0])
    ]


def test_leaked_tags_are_no_citation_and_no_text():
    section = parse_reply('## a\n(cite index="0-1">It is encrypted.</cite>\nAnswer: yes')["a"]

    assert list_claims(section) == [("It is encrypted.", [])]


@pytest.mark.parametrize(
    "changed",
    [
        {"document_index": 1},
        {"document_index": -1},
        {"end_block_index": 9},
        {"start_block_index": None},
        {"cited_text": "Words that were never sent."},
        {"cited_text": TEXTS[1]},
        {"type": "location_of_the_future"},
    ],
)
def test_a_citation_that_does_not_match_what_was_sent_is_none(changed):
    assert list_claims(parse_reply("## a\n", build_block("It is deleted.", 0, **changed), "\nAnswer: yes")["a"]) == [
        ("It is deleted.", [])
    ]


@given(st.data())
def test_where_blocks_break_changes_nothing(data):
    whole = [("Sure.\n## a\n", None), ("They go after 30 days.", 0), (" ", None), ("It is encrypted.", 1)]
    whole += [("\n**Answer:** 30 days\nMissing: backups\n\n## b\nAnswer: not stated", None)]
    broken = []
    for text, passage in whole:
        cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
        broken += [build_block(text[a:b], passage) for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]

    assert parse_reply(*broken) == parse_reply(*[build_block(*entry) for entry in whole])


@given(st.lists(st.tuples(st.text(alphabet='ab#*:\n ."`>Answer', max_size=30), st.sampled_from([None, 0, 2]))))
def test_no_reply_breaks_the_parser(pieces):
    assert parse_reply(*[build_block(*piece) for piece in pieces]).keys() <= {"a", "b"}


def parse_verdicts(text):
    return {position: verdict.verdict for position, verdict in replies.decode_verdicts(build_response(text)).items()}


def test_verdicts_that_are_whole_survive_a_cut():
    text = '{"verdicts":[{"id":"c1","reason":"a } and \\" too","verdict":"Supported"},{"id":"c2","reason":"x","verd'

    assert parse_verdicts(text) == {0: "supported"}


def test_an_unknown_verdict_is_none_and_of_two_the_harsher_holds():
    entries = [("c1", "fine"), ("c2", "contradicted"), ("c2", "supported"), ("x", "supported")]

    assert parse_verdicts(json.dumps({"verdicts": [{"id": i, "reason": "", "verdict": v} for i, v in entries]})) == {
        1: "contradicted"
    }
