"""`citebatch serve` in headless Chromium, on jobs that ran against the simulator."""

import json
import re
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from pipeline.ledger.database import Database
from tests.services import wait_until
from tests.web.browser import get_cell, show_route
from tests.web.jobs import BOLT_POLICY, serve_project
from tests.web.review_page import open_finding, press_and_wait_until_saved, wait_for_finding

expect = pytest.importorskip("playwright.sync_api").expect


def wait_for_published(project, subject, question_id, column, expected):
    def is_published():
        try:
            return project.findings()[subject, question_id][column] == expected
        except OSError:  # the run was replaced while it was being read
            return False

    wait_until(is_published)
    return project.findings()[subject, question_id]


def test_the_keyboard_alone_accepts_waives_corrects_notes_rejects_and_undoes(open_page, server, vendor_project):
    page = open_page(server.url)
    expect(page.locator(".tile.fail b")).to_have_text("2")
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    wait_for_finding(page, "acme.pdf · encrypted")
    expect(page.get_by_role("group", name="Page 2").locator(".region.current i")).to_be_in_viewport()
    expect(page.locator(".prompt")).to_contain_text("To accept the risk, waive it.")

    page.keyboard.press("a")
    page.keyboard.type("legal")
    press_and_wait_until_saved(page, "Enter", "Accepted")
    wait_for_finding(page, "bolt.md · retention")
    expect(page.locator(".passage.current")).to_contain_text("The period of retention: 90 days.")
    page.keyboard.press("w")
    page.keyboard.type("A rare, accepted risk")
    press_and_wait_until_saved(page, "Enter", "Waived")

    wait_for_finding(page, "acme.pdf · backups")
    press_and_wait_until_saved(page, "r", "Rejected")
    wait_for_finding(page, "acme.pdf · fees")
    press_and_wait_until_saved(page, "u", "Undone")
    wait_for_finding(page, "acme.pdf · backups")
    page.keyboard.press("n")
    page.keyboard.type("Asked the vendor")
    press_and_wait_until_saved(page, "Enter", "Note added")
    expect(page.locator(".note")).to_have_text("Asked the vendor")

    page.keyboard.press("j")
    page.keyboard.press("j")
    wait_for_finding(page, "bolt.md · backups")
    page.keyboard.press("/")
    page.keyboard.type("snapshot")
    page.keyboard.press("Enter")
    expect(page.locator(".passage.current")).to_contain_text("Snapshots are held in Dublin.")
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    page.keyboard.type("Dublin")
    press_and_wait_until_saved(page, "Enter", "Corrected")

    corrected = wait_for_published(vendor_project, "bolt.md", "backups", "answer", "Dublin")
    findings = vendor_project.findings()
    quotes = [row["quote"] for row in vendor_project.table("evidence") if row["finding_id"] == corrected["finding_id"]]
    assert (quotes, corrected["reviewer"]) == (["## Continuity Snapshots are held in Dublin."], "legal")
    assert [findings["acme.pdf", "encrypted"][name] for name in ("review", "outcome")] == ["accepted", "fail"]
    assert findings["bolt.md", "retention"]["outcome"] == "waived"
    assert [findings["acme.pdf", "backups"][name] for name in ("review", "status")] == [None, "not_found"]


def test_one_key_settles_a_conflict_with_the_marked_passage_as_evidence(open_page, vendor_project):
    vendor_project.write("bolt.md", f"{BOLT_POLICY}\n## Amendment\n\nArchived data is encrypted: no.\n").run()
    with serve_project(vendor_project) as server:
        page = open_finding(open_page, server.url, "bolt.md", "encrypted", "legal")
        expect(page.locator(".conflict blockquote")).to_contain_text(["encrypted: yes", "encrypted: no"])
        page.keyboard.press("]")
        expect(page.locator(".passage.current")).to_contain_text("Archived data")
        press_and_wait_until_saved(page, "2", "Corrected")
        finding = server.get_finding("bolt.md", "encrypted")

    assert (finding["answer"], finding["profile"]["outcome"]) == ("no", "fail")
    assert "Archived data" in finding["quotes"][-1]["text"]
    assert vendor_project.findings()["bolt.md", "encrypted"]["answer"] == "no"


def test_two_reviewers_see_each_others_decisions_and_a_stale_one_is_refused(open_page, server, vendor_project):
    first, second = (open_finding(open_page, server.url, "bolt.md", "fees", name) for name in ("legal", "finance"))
    expect(first.locator(".finding td")).to_have_text(["Setup", "$5,000", "Licence", "$12,500"])

    first.keyboard.press("c")
    first.get_by_label("amount").last.fill("$13,000")
    press_and_wait_until_saved(first, "Enter", "Corrected")
    expect(second.locator(".save-status")).to_contain_text("This finding has changed since it was shown.")
    expect(second.locator(".finding td").last).to_have_text("$12,500")
    second.keyboard.press("a")

    expect(second.get_by_role("alert")).to_contain_text(re.compile("Not saved.*has changed"))
    expect(second.locator(".finding td").last).to_have_text("$13,000")
    expect(second.locator(".reviews")).to_contain_text("legal corrected it")
    show_route(second, "#/review?question=retention&order=grid")
    wait_for_finding(second, "acme.pdf · retention")
    assert server.submit_decision("bolt.md", "retention", "accept").status == 200
    press_and_wait_until_saved(second, "a", "Accepted")
    expect(second.locator(".save-status")).to_contain_text("Nothing further in this queue is open.")
    show_route(second, "#/grid?question=encrypted")
    expect(get_cell(second, 0, "answer.encrypted").locator(".fail .value")).to_have_text("no")
    assert server.submit_decision("acme.pdf", "encrypted", "correct", corrected_answer="yes").status == 200
    expect(get_cell(second, 0, "answer.encrypted").locator(".pass .value")).to_have_text("yes")
    wait_for_published(vendor_project, "acme.pdf", "encrypted", "outcome", "pass")
    assert sorted(row["reviewer"] for row in vendor_project.table("reviews")) == ["finance", "legal", "legal", "legal"]


def test_the_first_of_two_sign_offs_and_a_dispute_are_shown_as_unsettled(open_page, vendor_project):
    vendor_project.configure(sign_offs=2).run()
    with serve_project(vendor_project) as server:
        assert server.submit_decision("bolt.md", "retention", "accept").status == 200
        page = open_finding(open_page, server.url, "acme.pdf", "encrypted", "legal")
        press_and_wait_until_saved(page, "a", "Accepted: acme.pdf · encrypted. It awaits another sign-off.")
        wait_for_finding(page, "acme.pdf · backups")  # legal has already signed bolt's `retention`

        assert server.submit_decision("acme.pdf", "encrypted", "reject", reviewer="finance").status == 200
        page.locator(".queue-item").first.click()
        wait_for_finding(page, "acme.pdf · encrypted")
        page.keyboard.press("a")
        expect(page.locator(".input-notice")).to_have_text("Reviewers disagree. Give the right answer with C.")
        expect(page.get_by_role("button", name="Waive risk")).to_be_disabled()


@contextmanager
def start_serve_process(project):
    command = [sys.executable, "-m", "pipeline", "serve", project.path, "--json", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def test_a_decision_survives_a_killed_server_and_none_is_shown_as_saved_without_one(open_page, vendor_project):
    vendor_project.run()
    with start_serve_process(vendor_project) as url:
        assert url.startswith("http://127.0.0.1:")
        page = open_finding(open_page, url, "acme.pdf", "encrypted", "legal")
        press_and_wait_until_saved(page, "r", "Rejected")
        wait_for_finding(page, "bolt.md · retention")

    page.keyboard.press("a")
    expect(page.locator(".save-status")).to_contain_text(re.compile("Not confirmed as saved.*connection"))
    expect(page.locator(".eyebrow")).to_have_text("bolt.md · retention")
    expect(page.locator(".queue-item.done")).to_have_count(1)

    with serve_project(vendor_project) as server:
        page.goto(f"{server.url}#/review?review=rejected")
        wait_for_finding(page, "acme.pdf · encrypted")
        expect(page.locator(".finding s")).to_have_text("no")
        expect(page.locator(".region.current i")).to_be_in_viewport()
        wait_for_published(vendor_project, "acme.pdf", "encrypted", "review", "rejected")
    assert len(vendor_project.table("reviews")) == 1


def test_a_page_shows_a_first_runs_progress_until_it_publishes_and_prints_no_token(open_page, vendor_project):
    vendor_project.service.batch_seconds = 3600
    vendor_project.run(wait=False)
    with serve_project(vendor_project) as server:
        page = open_page(f"{server.url}#/list?subject=acme.pdf")
        expect(page.locator(".card")).to_contain_text("0 of 2 subjects done")
        vendor_project.run()
        expect(page.locator(".answer").first).to_have_text("no")

        assert server.token.encode() not in page.pdf()
        expect(page.locator("cite a[href]").first).to_be_visible()


def test_a_disk_error_is_shown_and_keeps_what_was_typed(open_page, server, monkeypatch):
    def fail_commit(_):
        raise sqlite3.OperationalError("database or disk is full")

    page = open_finding(open_page, server.url, "bolt.md", "retention", "legal")
    page.keyboard.press("c")
    page.keyboard.type("20 days")
    with monkeypatch.context() as patch:
        patch.setattr(Database, "commit", fail_commit)
        page.keyboard.press("Enter")
        expect(page.locator(".save-status")).to_contain_text(re.compile("Not saved.*disk is full"))
    assert server.get_finding("bolt.md", "retention")["review_state"]["history"] == []

    press_and_wait_until_saved(page, "Enter", "Corrected")
    assert server.get_finding("bolt.md", "retention")["answer"] == "20 days"


def test_a_decision_during_a_run_is_saved_and_published_with_that_runs_findings(open_page, server, vendor_project):
    is_waiting, may_continue = threading.Event(), threading.Event()

    def hold_the_run(*_):
        is_waiting.set()
        may_continue.wait()

    vendor_project.write("cirrus.md", BOLT_POLICY.replace("90", "10"))
    vendor_project.service.hook = hold_the_run
    with ThreadPoolExecutor(1) as executor:
        run = executor.submit(vendor_project.run)
        try:
            wait_until(lambda: is_waiting.is_set() or run.done())
            page = open_page(server.url, reviewer="legal")
            expect(page.locator(".live-run")).to_contain_text(re.compile("in progress.*2 of 3 subjects done.*so far"))
            page.get_by_role("link", name="Start reviewing").click()
            wait_for_finding(page, "acme.pdf · encrypted")
            press_and_wait_until_saved(page, "a", "Accepted")
        finally:
            may_continue.set()
        assert run.result().exit_code == 0

    show_route(page, "#/grid")
    expect(get_cell(page, 2, "answer.retention").locator(".value")).to_have_text("10 days")
    assert vendor_project.findings()["acme.pdf", "encrypted"]["review"] == "accepted"
    assert not vendor_project.service.billed_twice()
