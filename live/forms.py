"""A small job for each `send_as` form, run as `citebatch run` would, and what must hold of its results."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import orjson

import pipeline
from live.experiment import Estimate
from pipeline.application.job_lock import open_ledger_unlocked
from pipeline.application.result import WAITING
from pipeline.config.loading import load_job
from pipeline.domain.attempts import Attempt
from pipeline.domain.clock import Clock
from pipeline.domain.tasks import Outcome
from pipeline.engines.claude import prompts, replies
from pipeline.publish.reasons import describe_attempts

CITATION_KINDS = {
    "passages": "content_block_location",
    "text": "char_location",
    "pdf": "page_location",
    "search_results": "search_result_location",
}
# One vendor of the demo. It has two PDFs, so a citation must also name the right one.
VENDOR = Path(__file__).resolve().parents[1] / "data/vendor-review/documents/alderquay-helpdesk"
_REPLIED = (Outcome.SUCCEEDED, Outcome.CUT_OFF)


class Known(NamedTuple):
    """A question whose answer the documents leave in no doubt."""

    question: str
    type: str
    column: str
    value: object
    words: str = ""  # of the passage that gives the answer


KNOWN = {
    "encryption_at_rest": Known("Is customer data encrypted at rest?", "yes_no", "answer", "yes", "AES-256"),
    "breach_notice": Known(
        "Within how many hours must the vendor notify the customer of a personal data breach?",
        *("number", "answer_number", 48, "within 48 hours"),
    ),
    "iso_expiry": Known(
        "When does the ISO 27001 certificate expire?", "date", "answer_date", date(2028, 3, 17), "17 March 2028"
    ),
    "office_pets": Known("May staff bring pets to the office?", "yes_no", "status", "not_found"),
}


class FormJob:
    def __init__(self, send_as: str, directory: Path, model: str, check_model: str, clock: Clock, poll: float) -> None:
        self.send_as = send_as
        self._clock = clock
        self._poll = poll
        self._job = load_job(_write_job(directory / send_as, send_as=send_as, model=model, check_model=check_model))

    def estimate(self) -> Estimate:
        found = pipeline.plan(self._job, clock=self._clock)
        return Estimate(found["requests"], found["cost_usd"], found["worst_case_usd"], found["requests_in_flight"])

    def step(self) -> bool:
        return pipeline.run(self._job, wait=False, poll=self._poll, clock=self._clock).exit_code == WAITING

    def billed_usd(self) -> float:
        with open_ledger_unlocked(self._job) as ledger:
            return ledger.attempts.billed()

    def faults(self) -> dict[str, list[str] | None]:
        """For each thing that is tested, what went wrong; None where it could not be tested."""
        with open_ledger_unlocked(self._job) as ledger:
            attempts = ledger.attempts.history(ledger.subjects.get(VENDOR.name).key, self._job.engine)
        asks = [attempt for attempt in attempts if attempt.stage == "ask"]
        # Judged on the first reply, since asking again would hide a fault that doubles the bill.
        first = next((ask.raw for ask in asks if ask.outcome in _REPLIED), None)
        tables = pipeline.load(self._job.output)
        findings = {row["question_id"]: row for row in tables.findings.to_dict("records")}
        evidence = tables.evidence.to_dict("records")
        return {
            "batch": list(_batch_faults(attempts)),
            "reply form": list(_form_faults(first)) if first else None,
            "citations": list(_citation_faults(first, CITATION_KINDS[self.send_as], evidence)) if first else None,
            "check": list(_check_faults(evidence)) if evidence else None,
            "answers": list(_answer_faults(findings)) if first else None,
        }


def _write_job(directory: Path, **settings: str) -> Path:
    def table(values: dict[str, str]) -> str:
        return "".join(f"{key} = {orjson.dumps(value).decode()}\n" for key, value in values.items())

    copies = directory / "documents" / VENDOR.name
    copies.mkdir(parents=True, exist_ok=True)
    for document in VENDOR.glob("*.pdf"):
        (copies / document.name).write_bytes(document.read_bytes())
    head = table({"documents": "documents", "subject": "folder", "output": "report", "state": "state", **settings})
    questions = [table({"id": name, "question": known.question, "type": known.type}) for name, known in KNOWN.items()]
    path = directory / "job.toml"
    path.write_text("\n[[questions]]\n".join([head, *questions]), encoding="utf-8")
    return path


def _batch_faults(attempts: list[Attempt]) -> Iterator[str]:
    for stage in dict.fromkeys(attempt.stage for attempt in attempts):
        tried = [attempt for attempt in attempts if attempt.stage == stage]
        if not any(attempt.outcome in _REPLIED for attempt in tried):
            yield f"the {stage} request got no reply. {describe_attempts(tried)}"


def _form_faults(raw: bytes) -> Iterator[str]:
    answered = replies.decode_sections(raw, list(KNOWN), ())
    if unanswered := [name for name in KNOWN if name not in answered]:
        yield f"the first reply had no heading and `Answer:` line for {', '.join(unanswered)}"


def _citation_faults(raw: bytes, kind: str, evidence: list[dict[str, Any]]) -> Iterator[str]:
    blocks = orjson.loads(raw).get("content") or ()
    kinds = {str(citation.get("type")) for block in blocks for citation in block.get("citations") or ()}
    if kinds != {kind}:
        yield f"the first reply should cite by {kind}, and had {', '.join(sorted(kinds)) or 'no citation'}"
    for name, known in KNOWN.items():
        if known.words and not any(known.words in row["quote"] for row in evidence if row["question_id"] == name):
            yield f'no quote for {name} holds "{known.words}"'


def _check_faults(evidence: list[dict[str, Any]]) -> Iterator[str]:
    if unjudged := {row["question_id"] for row in evidence if row["verdict"] not in prompts.VERDICTS}:
        yield f"no verdict on the claims for {', '.join(sorted(unjudged))}"


def _answer_faults(findings: dict[str, dict[str, Any]]) -> Iterator[str]:
    for name, known in KNOWN.items():
        finding = findings[name]
        found = finding[known.column]
        if (found.date() if known.type == "date" else found) != known.value:
            yield f"{name} should be {known.value}; the model said {finding['model_answer']} ({finding['status']})"
