import base64
import io
from dataclasses import replace

import pytest
from PIL import Image

from pipeline.domain.documents import PageImage
from pipeline.domain.examples import Example
from pipeline.domain.questions import Question, TableColumn
from pipeline.domain.tasks import Check, CheckItem, Outcome, Quote, SourceSelection
from pipeline.engines.claude import tokens
from pipeline.engines.claude.worked_examples import MAX_EXAMPLE_TOKENS, format_worked_examples
from tests.claude.engines import ASK, HAIKU, QUESTION, create_engine, create_source, encode_params, send_task

FEES = Question(
    id="fees",
    question="Which fees apply? [fee]",
    type="table",
    columns=(TableColumn(name="name"), TableColumn(name="amount", type="number"), TableColumn(name="terms")),
)


def create_page_image(page, width=1200, height=1560):
    Image.new("1", (width, height)).save(file := io.BytesIO(), "PNG")
    return PageImage(page, None, width, height, "image/png", base64.b64encode(file.getvalue()).decode())


@pytest.mark.parametrize("terms", ["x", "payable monthly in arrears by bank transfer " * 5])
def test_a_table_of_200_rows_comes_through_whole_in_one_request(service, terms):
    rows = [f"Item {number} | ${number} | {terms.strip()}" for number in range(200)]
    source = create_source(*[f"Fee: {row}." for row in rows])
    engine = create_engine(questions=(FEES,))

    result = send_task(engine, replace(ASK, questions=(FEES,), sources=(source,)))

    selection = SourceSelection(source.key, source.passages, source.passage_indexes)
    section = engine.codec.decode_sections(result.raw, ["fees"], [selection])["fees"]
    assert (result.outcome, section.answer) == (Outcome.SUCCEEDED, "200 rows")
    assert [(claim.text, claim.cites[0].passage) for claim in section.claims] == list(
        zip(rows, range(200), strict=True)
    )


def test_only_a_job_with_a_table_pays_for_its_instructions():
    assert "Row:" not in encode_params(create_engine())["system"][0]["text"]
    assert "Row:" in encode_params(create_engine(questions=(QUESTION, FEES)))["system"][0]["text"]


def test_a_follow_up_is_asked_and_checked_with_its_context(service):
    question = Question(id="details", question="If yes, give details.", context="Is data <sold>?")
    engine = create_engine()

    send_task(engine, replace(ASK, questions=(question,)))
    send_task(engine, Check(model=HAIKU, items=(CheckItem(question=question, text="It is.", quotes=()),)))

    ask, check = [item.request for item in service.received]
    assert (
        ask.questions[0].text
        == check.claims[0].question
        == f"(After the question: Is data <sold>?) {question.question}"
    )


def test_a_check_shows_each_other_claim_of_the_finding_once():
    claims = ("It is erased.", "Backups are excepted.")
    item = CheckItem(question=QUESTION, text=claims[0], quotes=(Quote(text="Erased."),), other_claims=claims[1:])
    answer = replace(item, text="30 days", is_answer=True, other_claims=claims)

    turn = encode_params(create_engine(), Check(model=HAIKU, items=(item, answer)))["messages"][0]["content"][0]["text"]

    assert [turn.count(claim) for claim in claims] == [1, 1]


@pytest.mark.parametrize("send_as", ["passages", "text", "search_results"])
def test_page_images_of_the_selected_passages_are_sent_and_counted(service, send_as):
    source = create_source("Terms.", "Retention: 30 days.", "End.", page_images=tuple(map(create_page_image, (2, 3))))
    engine = create_engine()
    tasks = [
        replace(ASK, sources=(replace(source, passage_indexes=passage_indexes),), send_as=send_as)
        for passage_indexes in ([0], [0, 1])
    ]

    results = [send_task(engine, task) for task in tasks]

    without_image, with_image = [engine.codec.encode_request(task).expected_usage.input_tokens for task in tasks]
    billed_without_image, billed_with_image = [bill.input_tokens for bill in service.billed]
    assert [item.request.image_sizes for item in service.received] == [[], [(1200, 1560)]]
    assert with_image - without_image == pytest.approx(billed_with_image - billed_without_image, rel=0.02)
    assert b"Answer: 30 days" in results[1].raw


def test_too_many_page_images_make_the_request_too_long(service):
    source = create_source(*["Text."] * 101, page_images=tuple(create_page_image(n + 1, 8, 8) for n in range(101)))

    assert send_task(create_engine(), replace(ASK, sources=(source,))).outcome is Outcome.TOO_LONG


def test_worked_examples_show_answers_and_near_misses():
    question = Question(id="audit", question="May the customer audit?", type="yes_no")
    filler = tuple(
        f"Invoices of series {n} are payable within thirty days by transfer to our account." for n in range(9)
    )
    quote = "The customer may audit the supplier's <records> and premises once a year."
    near_miss = "The supplier may audit its own records and premises whenever it sees fit."
    examples = [
        Example(subject="a", passages=(quote, *filler), answers={"audit": "yes"}, quotes={"audit": (quote,)}),
        Example(subject="b", passages=(*filler, near_miss), answers={"audit": "not stated"}, quotes={}),
    ]

    assert format_worked_examples(examples, [question]).splitlines()[1:] == [
        '<tally for="audit">yes: 1; not stated: 1</tally>',
        f'<example for="audit" answer="yes">{quote.replace("<records>", "&lt;records&gt;")}</example>',
        f'<example for="audit" answer="not stated">{near_miss}</example>',
    ]


def test_every_question_gets_a_worked_example_under_the_token_cap():
    questions = [Question(id=f"q{number}", question="?") for number in range(30)]
    examples = [
        Example(
            subject=word,
            passages=(quote := f"{word} " * 200,),
            answers={question.id: word for question in questions},
            quotes={question.id: (quote,) for question in questions},
        )
        for word in ("alpha", "beta", "gamma", "delta")
    ]

    text = format_worked_examples(examples, questions)

    assert 0.9 * MAX_EXAMPLE_TOKENS < tokens.estimate_max_tokens(text) <= MAX_EXAMPLE_TOKENS
    assert all(f'for="{question.id}"' in text for question in questions)


def test_examples_are_sent_only_on_request_in_the_cached_prefix_and_make_no_answer_stale(project, service):
    directory = project.root / "reviewed"
    (directory / "documents").mkdir(parents=True)
    (directory / "documents" / "old.txt").write_text("Ledgers are shredded after 9 days.")
    (directory / "labels.csv").write_text("subject,question_id,answer\nold.txt,retention,9 days\n")
    (directory / "evidence.csv").write_text("subject,question_id,quote\nold.txt,retention,shredded after 9 days\n")
    project.with_policies(1).configure(examples="reviewed").run()
    assert not any("shredded" in str(item.params) for item in service.received)
    service.reset_meter()

    project.with_policies(2).configure(send_examples=True).run()

    asks = [item.request for item in service.received if item.request.kind == "ask"]
    assert {document.title for request in asks for document in request.documents} == {"vendor-0001.md"}
    assert all("shredded after 9 days" in request.cached_prefix for request in asks)
