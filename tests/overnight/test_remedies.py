"""Each row of the table of remedies in docs/recovery.md."""

import base64
import io
import math

import pytest
from PIL import Image

from pipeline.application import file_reading
from pipeline.domain.documents import PageImage, Passage, Reading, pack
from simulator import NOT_STATED, ApiError, KeywordAnswerer, errors, faults, outcomes
from tests.harness import policy
from tests.overnight import audit
from tests.running.pdfs import pdf_of

ANSWERED = ["supported", "supported", "not_found"]
FILLER = "".join(f"Clause {n} concerns the delivery of item {n} to the site, and no more.\n\n" for n in range(100))


def first_read(request):
    return request.kind == "ask" and "sonnet" in request.model


def list_attempts(project, stage="ask"):
    rows = project.table("requests")
    return [(row["attempt"], row["outcome"], row["remedy"]) for row in rows if row["stage"] == stage]


def statuses(project):
    return list(project.statuses().values())


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [
        (outcomes.EXPIRED, "expired"),
        (outcomes.CANCELED, "canceled"),
        (errors.OVERLOADED, "overloaded"),
        (errors.RATE_LIMITED, "rate_limited"),
        (errors.SERVER_ERROR, "api_error"),
        (ApiError(504), "api_error"),
    ],
)
def test_a_passing_failure_is_sent_again(project, service, failure, outcome):
    service.item_faults.append(outcomes.Fail(failure, where=first_read))

    project.with_policies(1).run()

    assert list_attempts(project) == [(1, outcome, "resend"), (2, "succeeded", None)]
    assert statuses(project) == ANSWERED


def test_a_check_that_breaks_its_schema_is_discarded_and_sent_again(project, service):
    service.item_faults.append(outcomes.Fail(outcomes.SCHEMA_FAILED, where=lambda request: request.kind == "check"))

    project.with_policies(1).run()

    assert list_attempts(project, "check") == [(1, "schema_enforcement_failed", "resend"), (2, "succeeded", None)]
    assert statuses(project) == ANSWERED


@pytest.mark.parametrize(("failure", "tries"), [(errors.OVERLOADED, 6), (outcomes.EMPTY, 4), (outcomes.REFUSAL, 1)])
def test_resending_is_bounded_and_the_gap_says_what_was_tried(project, service, failure, tries):
    service.item_faults.append(lambda request: failure)

    assert project.with_policies(1).cli("run", expect=3)["counts"] == {"failed": 3}

    gap = project.table("gaps")[0]
    assert (gap["kind"], gap["attempts"], len(list_attempts(project))) == ("failed", tries, tries)
    assert f"Tried {'once' if tries == 1 else f'{tries} times'}" in gap["detail"]
    assert "--retry-failed" in gap["action"]
    service.heal()
    assert project.run().exit_code == 3
    assert len(service.received) == tries
    assert project.run(retry_failed=True).exit_code == 0


def test_an_invalid_request_fails_with_the_services_words_and_the_rest_goes_on(project, service):
    odd = ApiError(400, "Output blocked by content filtering policy")
    service.item_faults.append(lambda request: odd if "30 days" in request.source_text else None)

    project.with_policies(2).run()

    assert statuses(project) == ["failed"] * 3 + ANSWERED
    assert odd.message in project.table("gaps")[0]["detail"]


@pytest.mark.parametrize(
    "failure",
    [errors.TOO_MUCH_TEXT, errors.TOO_MANY_VALUES, ApiError(400, "prompt is too long: 9 tokens > 8 maximum")],
)
def test_a_subject_that_is_too_long_is_split(project, service, failure):
    service.item_faults.append(lambda request: failure if len(request.source_text) > 6000 else None)

    project.write("long.md", f"The period of retention: 30 days.\n\n{FILLER}Stored data is encrypted: yes.").run()

    assert list_attempts(project) == [(1, "too_long", "split"), (2, "succeeded", None), (2, "succeeded", None)]
    assert statuses(project) == ANSWERED


@pytest.mark.parametrize("stage", ["sonnet", "haiku"])
def test_nothing_found_never_stands_for_a_part_that_failed(project, service, stage):
    def fault(request):
        if len(request.source_text) > 6000:
            return errors.TOO_MUCH_TEXT
        return ApiError(400) if stage in request.model and "Clause 99 " in request.source_text else None

    service.item_faults.append(fault)

    result = project.write("long.md", policy(1) + FILLER).run()

    assert result.exit_code == 3
    assert statuses(project) == ["partial" if stage == "sonnet" else "supported"] * 2 + ["failed"]


@pytest.mark.parametrize(("limit", "value"), [("batch_requests", 3), ("batch_bytes", 15_000)])
def test_a_batch_that_is_too_large_is_split(project, service, limit, value):
    setattr(service.limits, limit, value)

    assert project.with_policies(8).run().exit_code == 0

    assert list_attempts(project)[0] == (1, "not_created", "split_batch")
    assert len(service.billed) == 8 * 3


def test_one_huge_request_does_not_leave_the_rest_in_batches_of_one(project, service):
    service.limits.batch_bytes = 150_000

    result = project.with_policies(12).write("huge.md", policy(40) + FILLER * 20).run()

    assert result.exit_code == 0
    assert len(service.batches) < 16


def test_a_batch_that_is_larger_than_the_queue_gets_through_in_pieces_under_cron(project, service):
    service.limits.queued_requests = 3
    project.with_policies(8)

    for _ in range(30):
        if (result := project.run(wait=False)).exit_code != 75:
            break

    assert result.exit_code == 0
    assert {row["outcome"] for row in project.table("requests")} == {"succeeded"}


def test_a_truncated_reply_keeps_its_whole_sections_and_asks_the_rest_with_higher_max_tokens(project, service):
    def cut_in_the_last_answer(blocks):
        end = next(n for n, block in enumerate(blocks) if "Answer: 30" in block["text"])
        return [*blocks[:end], {"type": "text", "text": blocks[end]["text"].partition("0 days")[0]}]

    project.with_policies(1).configure([project.questions[1], project.questions[0]])
    cut = outcomes.Corrupted(cut_in_the_last_answer, "max_tokens")
    service.item_faults.append(lambda request: cut if len(request.questions) == 2 else None)

    project.run()

    first, second = [item for item in service.received if first_read(item.request)]
    assert second.request.question_ids == ("retention",)
    assert second.params["max_tokens"] > first.params["max_tokens"]
    assert list_attempts(project) == [(1, "max_tokens", "ask_rest"), (2, "succeeded", None)]
    assert project.findings()["vendor-0000.md", "retention"]["answer"] == "30 days"


def test_a_question_that_was_left_out_is_asked_again_and_is_never_not_stated(project, service):
    def answerer(request):
        answers = KeywordAnswerer()(request)
        return {"backups": NOT_STATED, "retention": answers["retention"]} if len(answers) == 3 else answers

    service.answerer = answerer

    project.with_policies(1).run()

    assert list_attempts(project) == [(1, "succeeded", "ask_rest"), (2, "succeeded", None)]
    assert statuses(project) == ANSWERED


@pytest.mark.parametrize(("times", "status"), [(1, "supported"), (math.inf, "unsupported")])
def test_uncited_answers_are_asked_once_more_one_at_a_time(project, service, times, status):
    service.item_faults.append(lambda request: outcomes.UNCITED if len(service.received) < times else None)

    project.with_policies(1).run()

    assert [len(item.request.questions) for item in service.received if first_read(item.request)] == [3, 1, 1]
    assert list_attempts(project)[0] == (1, "succeeded", "ask_singly")
    assert statuses(project) == [status, status, "not_found"]


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [
        (errors.PDF_NOT_PROCESSED, "pdf_rejected"),
        (ApiError(400, "The PDF specified is password protected"), "pdf_rejected"),
        (ApiError(400, "A maximum of 100 PDF pages may be provided."), "too_long"),
    ],
)
def test_a_rejected_pdf_goes_as_passages(project, service, failure, outcome):
    service.item_faults.append(lambda request: failure if any(doc.pages for doc in request.documents) else None)

    project.write("a.pdf", pdf_of("Nothing is here.", "The period of retention: 30 days.")).configure(send_as="pdf")
    project.run()

    assert list_attempts(project) == [(1, outcome, "send_passages"), (2, "succeeded", None)]
    assert project.table("evidence")[0]["page"] == 2


@pytest.fixture
def uncertain_page(project, monkeypatch):
    """The project's only document has one page, whose layout is uncertain."""
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "PNG")
    image = PageImage(1, None, 8, 8, "image/png", base64.b64encode(file.getvalue()).decode())
    passage = Passage("The period of retention: 30 days.", 0, 33, page=1, layout_uncertain=True)
    reading = pack(Reading(passages=[passage], page_images=(image,), pages_total=1, pages_read=1))
    monkeypatch.setattr(file_reading, "read_file", lambda _: ("0" * 64, reading))
    project.write("a.txt", passage.text).configure(min_coverage=0)


@pytest.mark.usefixtures("uncertain_page")
@pytest.mark.parametrize(
    ("code", "outcome"),
    [("media_processing_failed", "pdf_rejected"), ("image_dimensions_too_large", "invalid_request")],
)
def test_a_rejected_page_image_is_omitted_and_its_findings_are_incomplete(project, service, code, outcome):
    service.item_faults.append(lambda request: ApiError(400, "Rejected", code=code) if request.image_sizes else None)

    project.run()

    assert list_attempts(project) == [(1, outcome, "omit_images"), (2, "succeeded", None)]
    assert sorted(statuses(project)) == ["partial", "unreadable", "unreadable"]
    for finding in project.findings().values():
        assert ("unseen_page_image" in finding["reason_codes"], finding["complete"]) == (True, False)
    assert [row["layout_uncertain"] for row in project.table("evidence")] == [True]


@pytest.mark.usefixtures("uncertain_page")
def test_a_request_that_is_also_invalid_without_images_fails_and_is_retried_with_them(project, service):
    service.item_faults.append(lambda _: ApiError(400, "Invalid"))
    project.run()
    assert (len(list_attempts(project)), set(statuses(project))) == (2, {"failed"})

    service.item_faults.clear()
    project.run(retry_failed=True)

    assert sorted(statuses(project)) == ["not_found", "not_found", "supported"]


@pytest.mark.parametrize("where", ["create", "line", "real time"])
@pytest.mark.parametrize(
    "failure", [errors.LOW_CREDIT, errors.SPEND_LIMIT, errors.TIER_CAP, ApiError(401), ApiError(403), ApiError(404)]
)
def test_an_account_error_stops_the_job_and_fails_nothing(project, service, where, failure):
    project.with_policies(2).configure(check=False, second_read=False)
    if where == "create":
        service.inject("create", faults.fail_before(failure), times=math.inf)
    else:
        service.item_faults.append(lambda request: failure if "31 days" in request.source_text else None)

    stopped = project.cli("run", *(["--now"] if where == "real time" else []), expect=1)

    if (where, failure.status) == ("create", 404):
        assert (stopped["reason"], "--now" in stopped["message"]) == ("no_batch_endpoint", True)
    else:
        assert (stopped["reason"], failure.message.rstrip(".") in stopped["message"]) == ("account", True)
    service.heal()
    assert project.run().exit_code == 0
    assert len(service.billed) == 2


def test_one_bad_minute_in_real_time_fails_nothing(project, service):
    back_at = service.clock.now() + 90
    service.item_faults.append(lambda request: ApiError(502) if service.clock.now() < back_at else None)

    assert project.with_policies(1).run(now=True).exit_code == 0


def test_a_real_time_call_with_no_reply_counts_at_its_worst_case(project, service):
    service.inject("messages", faults.fail_after(504))

    result = project.with_policies(1).run(now=True)

    assert list_attempts(project) == [(1, "interrupted", "resend"), (2, "succeeded", None)]
    assert result.cost_usd > service.meter["dollars"]
    assert not audit.list_lost_replies(project)
