import json

import pytest

import pipeline
from simulator import errors, outcomes
from tests.harness import QUESTIONS, Project, policy
from tests.running.pdfs import pdf_of


def test_documents_become_cited_findings_and_silence_becomes_a_gap(project):
    result = project.with_policies(3).cli("run")

    assert result["counts"] == {"supported": 6, "not_found": 3}
    findings = project.findings()
    kept = findings["vendor-0001.md", "retention"]
    assert (kept["answer"], kept["answer_number"], kept["basis"]) == ("31 days", 31, "stated")
    assert findings["vendor-0002.md", "encrypted"]["answer"] == "no"
    assert findings["vendor-0002.md", "backups"]["answer"] is None
    (quote,) = [row for row in project.table("evidence") if row["finding_id"] == kept["finding_id"]]
    assert "retention: 31 days" in quote["quote"]
    assert (quote["document"], quote["page"]) == ("vendor-0001.md", None)
    assert {gap["kind"] for gap in project.table("gaps")} == {"not_found"}
    assert "read by 2 readers" in project.table("gaps")[0]["detail"]
    assert len(pipeline.load(project.output).findings) == 9


def test_the_ledger_counts_what_the_service_billed(project, service):
    result = project.with_policies(12).run()

    assert result.cost_usd == pytest.approx(sum(bill.dollars for bill in service.billed))
    assert sum(row["cost_usd"] for row in project.table("requests")) == pytest.approx(result.cost_usd)


@pytest.mark.parametrize("messy", [False, True])
def test_every_form_of_sending_cites_the_same_evidence(project, service, messy):
    service.messy = messy
    project.write("a.pdf", pdf_of("Nothing of note is on this page.", "The period of retention: 30 days."))
    project.write("b.md", policy(1)).configure(second_read=False)
    cited, kinds = {}, set()
    for form in ("passages", "text", "pdf", "search_results"):
        project.configure(send_as=form).run()
        cited[form] = [(row["evidence_id"], row["document"], row["page"]) for row in project.table("evidence")]
    for item in service.received:
        blocks = item.result["content"]
        kinds |= {citation["type"] for block in blocks for citation in block.get("citations", [])}

    assert kinds == {"content_block_location", "char_location", "page_location", "search_result_location"}
    assert cited["passages"] == cited["text"] == cited["pdf"] == cited["search_results"]
    assert [place[1:] for place in cited["pdf"]] == [("a.pdf", 2), ("b.md", None), ("b.md", None)]


@pytest.mark.parametrize("failure", [errors.OVERLOADED, outcomes.EXPIRED, errors.SERVER_ERROR])
def test_only_what_failed_is_sent_again_and_the_tables_equal_a_clean_runs(project, service, tmp_path, failure):
    clean = Project(tmp_path / "clean", service).with_policies(30)
    clean.run()
    needed = len(service.received)
    fault = outcomes.Fail(failure, share=0.3)
    service.item_faults.append(fault)

    project.with_policies(30).run()

    sent = [item.request.work_fingerprint for item in service.received[needed:]]
    repeated = {work for work in sent if sent.count(work) > 1}
    assert len(fault.failed) > 15
    assert repeated == {request.work_fingerprint for request in fault.failed}
    assert len(sent) == needed + len(fault.failed)
    assert project.results() == clean.results()


def test_with_the_check_off_a_cited_answer_is_unchecked(project, service):
    result = project.with_policies(2).configure(check=False, second_read=False).run()

    assert (result.exit_code, result.counts) == (0, {"unchecked": 4, "not_found": 2})
    assert len(service.billed) == 2


def test_an_unreadable_file_is_a_gap_and_the_rest_goes_on(project):
    project.with_policies(1).write("broken.pdf", b"%PDF-1.7 and no more")

    result = project.cli("run", expect=3)

    assert result["reason"] == "coverage"
    assert {project.statuses()["broken.pdf", question["id"]] for question in QUESTIONS} == {"unreadable"}
    assert project.statuses()["vendor-0000.md", "retention"] == "supported"


def test_a_subject_with_an_unread_file_is_never_not_found(project):
    project.configure(subject="folder").write("acme/policy.md", policy(1)).write("acme/annex.pdf", b"")

    project.run()

    assert list(project.statuses().values()) == ["partial", "partial", "unreadable"]
    assert "annex.pdf" in project.findings()["acme", "retention"]["missing"]


def test_all_six_question_types_are_typed(project):
    types = {"a": "yes_no", "b": "choice", "c": "text", "d": "number", "e": "date", "f": "list", "g": "number"}
    questions = [{"id": topic, "question": f"What of [{topic}]?", "type": kind} for topic, kind in types.items()]
    questions[1]["choices"] = ["EU", "US"]
    questions[3]["expect"] = "<= 30 days"
    said = ["Yes, always", "eu", "as agreed", "45 days", "5 March 2026", "Oslo | Bergen", "a while"]
    project.configure(questions).write("x.txt", "\n\n".join(f"On {t}: {s}." for t, s in zip(types, said, strict=True)))

    project.run()

    rows = project.table("findings")
    assert [row["answer"] for row in rows] == [
        "yes",
        "EU",
        "as agreed",
        "45 days",
        "5 March 2026",
        "Oslo|Bergen",
        "a while",
    ]
    assert (rows[3]["answer_number"], rows[3]["status"], rows[3]["meets"]) == (45, "supported", False)
    assert str(rows[4]["answer_date"]) == "2026-03-05"
    assert rows[6]["answer_number"] is None


def test_a_missing_or_empty_folder_leaves_the_last_publication_alone(project):
    project.with_policies(1).run()
    published = (project.output / "latest.json").read_bytes()

    (project.documents / "vendor-0000.md").unlink()
    assert "no documents" in project.cli("run", expect=2)["message"]
    project.documents.rmdir()
    assert str(project.documents) in project.cli("run", expect=2)["message"]

    assert (project.output / "latest.json").read_bytes() == published


def test_no_key_offers_the_local_engine_and_plan_needs_none(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    project.with_policies(2)

    failure = project.cli("run", expect=1)

    assert "ANTHROPIC_API_KEY" in failure["message"]
    assert "--engine local" in failure["message"]
    assert project.cli("plan")["findings_to_ask"] == 6


def test_a_wrong_job_file_exits_2_with_the_nearest_key(project):
    failure = project.with_policies(1).configure(modle="x").cli("run", expect=2)

    assert "modle" in failure["message"]
    assert "model" in failure["message"]


def test_plan_shows_what_an_edit_would_ask_again(project, service):
    project.with_policies(4).run()
    project.questions[0]["question"] = "For how many days is data kept? [retention]"
    project.questions[1]["id"] = "renamed"
    calls = len(service.exchanges)

    plan = project.configure().write("locked.pdf", b"").cli("plan")

    assert plan["to_ask_by_question"] == {"retention": 4}
    assert [entry["document"] for entry in plan["unreadable"]] == ["locked.pdf"]
    assert len(service.exchanges) == calls
    assert project.cli("status")["subjects"] == 4


def test_status_before_and_after_a_run(project):
    assert project.with_policies(2).cli("status")["state"] == "not_started"
    assert not project.state.exists()

    project.run()

    status = project.cli("status")
    assert (status["state"], status["counts"]) == ("done", {"supported": 4, "not_found": 2})
    assert json.loads((project.output / "latest.json").read_text())["run_id"] in status["latest"]


def test_a_subject_that_is_too_long_is_split_and_its_parts_are_merged(project, service):
    filler = "".join(
        f"Clause {n} concerns the delivery of item {n} to the site, and nothing else.\n\n" for n in range(600)
    )
    project.write("long.txt", f"The period of retention: 30 days.\n\n{filler}Stored data is encrypted: yes.\n")
    service.limits.context_tokens = 9_000

    project.run()

    assert list(project.statuses().values()) == ["supported", "supported", "not_found"]
    assert "split" in {row["remedy"] for row in project.table("requests")}
    seen = " ".join(item.request.source_text for item in service.received if item.bill)
    assert all(f"Clause {n} " in seen for n in range(600))


def test_an_output_that_cannot_be_written_is_told_before_anything_is_paid(project, service):
    (project.root / "taken").write_text("a file, where a folder is needed")
    project.with_policies(2).configure(output="taken/reports")

    assert "Could not write to" in project.cli("run", expect=1)["message"]
    assert not service.billed
