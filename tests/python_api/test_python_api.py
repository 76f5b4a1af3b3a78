import asyncio
import gc
import inspect
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import pipeline
from pipeline.errors import CitebatchError, JobLockedError, UsageError
from tests.harness import policy

QUESTIONS = [
    pipeline.Question(id="retention", question="How long is data kept? [retention]", type="number"),
    pipeline.Question(id="encrypted", question="Is data encrypted? [encrypted]", type="yes_no"),
]
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    return pd.DataFrame({"ticket": [7, 8, 9], "body": map(policy, range(3)), "subject": "same", "tier": [1, 2, 1]})


@pytest.fixture
def ask(service):
    return lambda *arguments, **options: pipeline.ask(*arguments, clock=service.clock, **options)


def test_a_frame_gives_cited_answers_that_join_to_it_and_a_repeat_is_free(frame, ask, service):
    tables = ask(frame, QUESTIONS, text="body", id="ticket")
    call_count = len(service.exchanges)

    joined = tables.join(frame, on="ticket")

    assert joined[["ticket", "retention", "encrypted"]].to_numpy().tolist() == [
        [7, 30, False],
        [8, 31, True],
        [9, 32, False],
    ]
    assert "retention: 31 days" in tables.evidence.query("subject == '8'").quote.iloc[0]
    assert list(tables.findings.tier[::2]) == ["1", "2", "1"]
    assert ask(frame, QUESTIONS, text="body", id="ticket").path == tables.path
    assert len(service.exchanges) == call_count


def test_an_edited_row_costs_only_itself_and_other_frames_do_not_discard_answers(frame, ask, service):
    ask(frame, QUESTIONS, text="body", id="ticket")
    ask(pd.DataFrame({"text": [policy(40)]}), QUESTIONS, text="text")
    request_count = len(service.received)
    frame.loc[1, "body"], frame["tier"] = policy(50), 3

    tables = ask(frame.iloc[::-1], QUESTIONS, text="body", id="ticket")

    asks = [item.request for item in service.received[request_count:] if item.request.kind == "ask"]
    assert ["80 days" in request.source_text for request in asks] == [True]
    assert set(tables.findings.tier) == {"3"}


def test_columns_are_usable_in_when_and_an_empty_text_is_a_gap(frame, ask, service, caplog):
    frame.loc[2, "body"] = None
    questions = [{"id": "retention", "question": "How long is data kept? [retention]", "when": "tier = 1"}]

    tables = ask(frame, questions, text="body", id="ticket", check=False)

    assert list(tables.findings.status) == ["unchecked", "not_applicable", "unreadable"]
    assert len(service.received) == 1
    assert "of the findings are complete" in caplog.text


def test_rows_with_the_same_text_share_requests_but_not_conditions(ask, service):
    frame = pd.DataFrame({"body": policy(1), "tier": [1, 2, 1]})
    questions = [
        {"id": "retention", "question": "How long is data kept? [retention]", "when": "tier = 1"},
        {"id": "encrypted", "question": "Is data encrypted? [encrypted]", "when": "tier = 2"},
    ]

    tables = ask(frame, questions, text="body")

    assert list(tables.findings.status == "supported") == [True, False, False, True, True, False]
    assert not service.billed_twice()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"id": "ticket"}, "text is missing.*ticket, body"),
        ({"text": "bdy"}, "bdy"),
        ({"text": "body", "id": "tier"}, 'same "tier"'),
        ({"text": "body", "modle": "x"}, "modle"),
        ({"text": "body", "sample": 0}, "sample is 0"),
        ({"text": "body", "refresh": "false"}, "refresh is the text 'false'; give True or False"),
        ({"text": "body", "poll": "5"}, "poll is the text '5'; give a number"),
        ({"text": "body", "subject": "folder"}, "no effect on a table"),
        ({"text": "body", "metadata": "metadata.csv"}, "metadata has no effect on a table"),
    ],
)
def test_a_wrong_call_is_a_usage_error_before_any_request(frame, ask, service, options, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        ask(frame, QUESTIONS, **options)
    assert not service.received


@pytest.mark.parametrize("form", ["directory", "paths", "table"])
def test_ask_takes_files_and_a_state_of_its_own(frame, ask, tmp_path, form):
    (directory := tmp_path / "documents").mkdir()
    for row in frame.itertuples():
        (directory / f"{row.ticket}.md").write_text(row.body)
    frame.to_csv("tickets.csv", index=False)
    documents = {"directory": "documents", "paths": directory.glob("*.md"), "table": "tickets.csv"}[form]

    tables = ask(documents, ["How long is data kept? [retention]"], text="body" if form == "table" else None, state="s")

    assert list(tables.findings.answer) == ["30 days", "31 days", "32 days"]
    assert Path(tables.path).is_relative_to(tmp_path / "s-reports")


def test_ask_without_waiting_raises_until_the_batches_have_ended(frame, ask):
    with pytest.raises(CitebatchError) as raised:
        ask(frame, QUESTIONS, text="body", wait=False)

    assert (raised.value.exit_code, raised.value.reason) == (75, "waiting")
    assert len(ask(frame, QUESTIONS, text="body").findings) == 6


def test_a_job_built_in_code_is_planned_run_and_loaded_and_the_collector_is_not_retuned(frame, service):
    frame.to_parquet("tickets.parquet")
    job = pipeline.Job(documents={"table": "tickets.parquet", "text": "body", "id": "ticket"}, questions=QUESTIONS)
    thresholds = {gc.get_threshold()}
    service.hook = lambda *_: thresholds.add(gc.get_threshold())

    plan, result = pipeline.plan(job), pipeline.run(job, clock=service.clock, due="30h")

    assert (plan["subjects"], plan["carried_columns"]["documents"]) == (3, ["subject", "tier"])
    assert (result.exit_code, pipeline.status(job)["state"], len(pipeline.load(job).findings)) == (0, "done", 6)
    assert len(thresholds) == 1


def test_a_notebook_shows_progress_inside_an_event_loop_and_resumes_after_an_interrupt(
    frame, ask, service, monkeypatch
):
    updates = []
    output = SimpleNamespace(update=lambda bundle, raw: updates.append(bundle["text/html"]))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: output))
    ipython = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None), version_info=(9,))
    monkeypatch.setitem(sys.modules, "IPython", ipython)

    def interrupt(seconds):
        raise KeyboardInterrupt

    async def run_cell():
        with monkeypatch.context() as patch:
            patch.setattr(service.clock, "sleep", interrupt)
            with pytest.raises(KeyboardInterrupt):
                ask(frame, QUESTIONS, text="body")
        return ask(frame, QUESTIONS, text="body")

    tables = asyncio.run(run_cell())

    assert (set(tables.findings.status), len(service.billed)) == ({"supported"}, 6)
    assert any("<progress" in update and "Waiting for the service" in update for update in updates)
    assert "<progress" not in updates[-1]


@pytest.mark.parametrize(("outcome", "is_done"), [(JobLockedError("Locked."), False), (75, False), (0, True)])
def test_the_airflow_recipe_reschedules_while_the_job_is_locked_or_waiting(monkeypatch, outcome, is_done):
    def run(*_, **__):
        if isinstance(outcome, Exception):
            raise outcome
        return SimpleNamespace(exit_code=outcome, run=None)

    pokes = []
    sensor = SimpleNamespace(sensor=lambda **_: lambda poke: lambda: pokes.append(poke()))
    sdk = SimpleNamespace(PokeReturnValue=SimpleNamespace, dag=lambda **_: lambda function: function, task=sensor)
    monkeypatch.setitem(sys.modules, "airflow.sdk", sdk)
    monkeypatch.setitem(sys.modules, "airflow.exceptions", SimpleNamespace(AirflowFailException=RuntimeError))
    monkeypatch.setattr(pipeline, "run", run)

    exec(re.search(r"```python\n(from airflow.*?)```", (DOCS / "overnight.md").read_text("utf-8"), re.DOTALL)[1], {})

    assert [poke.is_done for poke in pokes] == [is_done]


def test_the_manuals_examples_run(frame, service, monkeypatch):
    monkeypatch.setattr("pipeline.api.SystemClock", lambda: service.clock)
    frame.to_parquet("tickets.parquet")
    variables = {}

    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL):
        exec(example, variables)

    assert list(variables["answers"].columns) == [*frame.columns, "refund", "which_product_is_named"]
    assert variables["result"].exit_code == 0


def test_review_imports_a_workbook_for_a_job_built_in_code(frame, service):
    frame.to_parquet("tickets.parquet")
    job = pipeline.Job(documents={"table": "tickets.parquet", "text": "body", "id": "ticket"}, questions=QUESTIONS)
    workbook_path = Path(pipeline.run(job, clock=service.clock).run, "findings.xlsx")
    pd.read_excel(workbook_path, "Findings", engine="openpyxl").head(1).assign(decision="accept").to_csv(
        "reviewed.csv", index=False
    )

    receipt = pipeline.review(job, "reviewed.csv", reviewer="support")

    assert receipt["run_id"] == pipeline.load(job).manifest["run_id"]
    assert pipeline.load(job).findings.review.value_counts().to_dict() == {"accepted": 1}


@pytest.mark.parametrize("name", ["ask", "run", "plan", "status", "review", "load"])
def test_signatures_can_be_inspected(name):
    assert inspect.signature(getattr(pipeline, name)).parameters
