"""Replies that stray from the form as a model's do, from the request to the published row."""

import pytest

from simulator import Answer, KeywordAnswerer
from simulator.documents import cite
from simulator.replies import text_block
from tests.running.pdfs import pdf_of

OTHER = {"id": "other", "question": "Who signs it?"}


def finding_for(project, service, ending, *, kind="yes_no", heading="## q", last="## other", **more):
    """Every reader writes one cited sentence and then `ending`, and the check passes all that it is shown."""

    def answerer(request):
        blocks = []
        if "q" in request.question_ids:
            sentence = text_block("The policy covers it.", cite(request.documents, request.units[:1]))
            blocks += [text_block(f"{heading}\n"), sentence, text_block(f"{ending}\n\n")]
        return [*blocks, text_block(f"{last}\nAnswer: not stated")] if "other" in request.question_ids else blocks

    service.answerer = answerer
    project.configure([{"id": "q", "question": "Is it so?", "type": kind, **more}, OTHER])
    project.write("a.txt", "Some text that bears on it.").run()
    return project.findings()["a.txt", "q"]


def stages(project):
    return [row["stage"] for row in project.table("requests")]


@pytest.mark.parametrize(
    ("kind", "ending", "answer", "missing"),
    [
        ("yes_no", "\nAnswer: Yes, but only on the Enterprise plan", "yes", "only on the Enterprise plan"),
        ("yes_no", "\nAnswer: yes\nMissing:\n- backups\n- logs", "yes", "logs"),
        ("yes_no", "\nAnswer: Yes. Missing: backups", "yes", "backups"),
        ("yes_no", "\n### Answer\nyes\n\n### Missing\nbackups", "yes", "backups"),
        ("text", "\nAnswer: 30 days (backups not specified)", "30 days (backups not specified)", "backups"),
    ],
)
def test_a_reservation_makes_the_finding_partial_wherever_it_is_written(
    project, service, kind, ending, answer, missing
):
    finding = finding_for(project, service, ending, kind=kind)

    assert (finding["status"], finding["answer"]) == ("partial", answer)
    assert missing in finding["missing"]


def test_the_check_judges_the_answer_that_is_published(project, service):
    service.checker = lambda claim: "unsupported" if claim.text == "The answer is: yes" else "supported"

    assert finding_for(project, service, "\nAnswer: Yes (booked for June)")["status"] == "unsupported"


@pytest.mark.parametrize(
    ("kind", "answer", "status"),
    [
        ("yes_no", "Not stated, but a pilot is planned", "unclear"),
        ("text", "Unknown", "unclear"),
        ("text", "-", "unclear"),
        ("number", "[***] days", "unclear"),
        ("text", "None found", "unclear"),
        ("number", "Conflicting, 30 days against 90", "contested"),
    ],
)
def test_what_is_no_answer_is_neither_supported_nor_not_found(project, service, kind, answer, status):
    finding = finding_for(project, service, f"\nAnswer: {answer}", kind=kind)

    assert (finding["status"], finding["answer"], finding["model_answer"]) == (status, None, answer)


@pytest.mark.parametrize(
    "form",
    [
        {"ending": " Answer: yes"},
        {"ending": "\nAnswer: yes", "heading": "## Is it so?", "last": "## Who signs it?"},
        {"ending": "\nAnswer: yes", "heading": '<question id="q">', "last": '</question>\n<question id="other">'},
    ],
)
def test_a_paid_answer_is_not_lost_to_its_layout(project, service, form):
    assert finding_for(project, service, **form)["status"] == "supported"
    assert stages(project).count("ask") == 1


@pytest.mark.parametrize(
    ("kind", "lead", "answer"),
    [
        ("list", "The subprocessors are:", "Acme|Beta"),
        ("list", "All except:", "All except: Acme|Beta"),
        ("yes_no", "Yes, these:", "yes"),
    ],
)
def test_a_list_under_a_lead_in_is_part_of_the_answer(project, service, kind, lead, answer):
    assert finding_for(project, service, f"\nAnswer: {lead}\n- Acme\n- Beta", kind=kind)["answer"] == answer


def test_the_check_knows_the_choices(project, service):
    finding_for(project, service, "\nAnswer: other: Brazil", kind="choice", choices=["EU", "Americas"])

    (check,) = [item.request for item in service.received if item.request.kind == "check"]
    assert "EU | Americas" in check.user_text


def test_a_conflict_with_one_side_cited_is_not_contested(project, service):
    finding = finding_for(project, service, " A letter says otherwise.\nAnswer: conflicting")

    assert finding["status"] == "unclear"


def test_a_sources_own_date_is_no_calculation_for_the_check_to_reject(project, service):
    project.write("a.pdf", pdf_of("Data is hosted in Ireland."))
    (project.root / "metadata.csv").write_text("document,date\na.pdf,2024-01-05\n")
    service.answerer = lambda request: {"q": Answer("Ireland", [("The 2024 policy says Ireland.", request.units)])}

    project.configure([{"id": "q", "question": "Where?"}], metadata="metadata.csv").run()

    assert "<calculated/>" not in service.received[-1].request.user_text


def test_a_side_that_settle_passes_over_is_kept_and_shown_to_the_check(project, service):
    filler = "".join(f"Clause {n} concerns the delivery of item {n} to the site.\n\n" for n in range(800))
    project.write("a.txt", f"The period of retention: 30 days.\n\n{filler}The period of retention: 90 days.")
    service.limits.context_tokens = 12_000

    def answerer(request):
        sides = [unit for unit in request.units if "retention" in unit.text]
        if len(sides) == 2:
            return {"retention": Answer("30 days", [("It is 30 days.", sides[:1])])}
        return KeywordAnswerer()(request)

    service.answerer = answerer
    service.checker = lambda claim: "contradicted" if len(claim.quotes) == 2 else "supported"

    project.run()

    assert project.findings()["a.txt", "retention"]["answer"] is None
    assert len(project.table("evidence")) == 2


@pytest.mark.parametrize(
    ("heading", "ending"),
    [
        ("## q (partial)", "\nAnswer: yes"),
        ("## q: only for the Enterprise plan", "\nAnswer: yes"),
        ("The source is an unsigned draft.\n\n## q", "\nAnswer: yes"),
        ("## q", "\nAnswer: yes\n### Except backups"),
        ("## q", " Unverified.\nAnswer: yes"),
        ("## q", "\nAnswer: yes\n\n## q\nBackups are exempt.\nAnswer: yes"),
    ],
)
def test_a_caveat_outside_the_labelled_lines_makes_the_finding_partial(project, service, heading, ending):
    assert finding_for(project, service, ending, heading=heading)["status"] == "partial"


@pytest.mark.parametrize(
    ("heading", "ending"),
    [
        ("## q: Is it not so?", "\nAnswer: yes"),
        ("I used only the attached sources.\n\n## q", "\nAnswer: yes"),
        ("## q", "\nAnswer: yes\nMissing: None identified\nBasis: expressly stated in clause 4"),
    ],
)
def test_text_that_limits_nothing_leaves_the_finding_supported(project, service, heading, ending):
    assert finding_for(project, service, ending, heading=heading)["status"] == "supported"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("## q\nAnswer: not stated\nHowever, clause 9 allows it.", ("unsupported", "undecided")),
        ("I could not read the attached document.\n\nNot stated: q", ("unsupported", "undecided")),
        ("Not stated: q\n\nNote: pages 3 to 9 appear to be missing.", ("unsupported", "undecided")),
        ("## q\nAnswer: not stated\nThe agreement does not address this.", ("not_found", "pass")),
    ],
)
def test_not_stated_with_a_caveat_is_not_silence(project, service, reply, expected):
    service.answerer = lambda request: reply
    question = {"id": "q", "question": "Is it so?", "type": "yes_no", "expect": "no", "if_not_found": "pass"}

    project.configure([question]).write("a.txt", "Some text.").cli("run")

    (finding,) = project.table("findings")
    assert (finding["status"], finding["outcome"]) == expected
    assert stages(project) == ["ask", "second_read"]
