"""One job over several nights, in a world where much goes wrong. The right answers are known by construction."""

import json
import math
import random
import re
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pipeline
from pipeline.application.trial import TrialFailedError
from pipeline.dispatch.collector import BatchMissingError
from pipeline.dispatch.context import AccountError
from pipeline.domain.engine_errors import ServiceUnavailableError
from simulator import errors, faults, outcomes
from simulator.replies import text_block
from tests.overnight import audit
from tests.overnight.crash_injection import CrashInjector

HOUR = 3600
POLL = 1800
_OPEN = "SELECT 1 FROM attempts WHERE outcome = 'pending'"
TOPICS = ("alpha", "beta", "gamma", "delta")
ZONES = ("UTC", "America/New_York", "Australia/Lord_Howe")
EXCHANGE_FAULTS = {
    "create": [
        *[fail(status) for fail in (faults.fail_before, faults.fail_after) for status in (None, 500, 529)],
        *[faults.fail_before(error) for error in (errors.RATE_LIMITED, errors.LOW_CREDIT)],
        faults.land_late(HOUR, 504),
    ],
    "list": [faults.fail_before(status) for status in (None, 500, 429)],
    "retrieve": [faults.fail_before(status) for status in (None, 404, 500)],
    "results": [
        *[faults.fail_before(status) for status in (None, 404, 529)],
        *[faults.short_results(), faults.half_line(), faults.dropped_results()],
        *[faults.doubled_lines(2), faults.unknown_ids(2)],
    ],
    "cancel": [faults.fail_before(500), faults.fail_after(None)],
    "delete": [faults.fail_before(404), faults.fail_after(500)],
    "messages": [faults.fail_before(529), faults.fail_after(None), faults.fail_after(504)],
}
# Exit 1, after which the next start must go on.
STOPS = (AccountError, BatchMissingError, ServiceUnavailableError, TrialFailedError)
UNPAID = (errors.OVERLOADED, errors.SERVER_ERROR, errors.LOW_CREDIT, outcomes.EXPIRED, outcomes.CANCELED)
WASTED = (outcomes.EMPTY, outcomes.CUT_OFF, outcomes.SCHEMA_FAILED)
# It takes most of the room for a reply, so that a request costs nearly its worst case.
VERBOSE_REPLY = outcomes.Corrupted(lambda blocks: [text_block("Let me think. " * 330 + "\n\n"), *blocks])


class SkewedClock:
    def __init__(self, clock):
        self.skew = 0.0
        self._clock = clock

    def now(self):
        return self._clock.now() + self.skew

    def sleep(self, seconds):
        self._clock.sleep(seconds)


class SoakScenario:
    def __init__(self, project, seed):
        self.project, self.service = project, project.service
        self.random = choose = random.Random(seed)
        self.clock = SkewedClock(self.service.clock)
        self.seen = Counter()  # event counts, which show that the faults occur
        self.torn = []
        self.documents = {}  # by name: what it says on each topic
        self._serial = 0
        self._skew_at = {}
        self._spoiled = Counter()
        self._has_faults = True
        self._cron = choose.random() < 0.6
        self.zone, self.budget = ZoneInfo(choose.choice(ZONES)), choose.choice([0.045, 0.06, 25])
        self.service.hook = self._on_exchange
        self.service.batch_seconds = lambda batch: self._batch_seconds()
        self.service.item_faults.append(self._item_fault)
        self.service.cancel_seconds = choose.choice([0, 100])
        self.service.limits.batch_requests = choose.choice([3, 100_000, 100_000])
        self.service.listing_delay = choose.choice([0, 0, 300])
        project.configure(
            [self._question(topic) for topic in TOPICS[:2]],
            timezone=self.zone.key,
            daily_budget_usd=self.budget,
            due=choose.choice([None, "6h", "07:00"]),
            every="4h",
            concurrency=1,  # so that a seed always gives the same night
            second_read=choose.random() < 0.5,
            delete_batches=choose.random() < 0.5,
            keep_runs=2,
            resend_after="5h",  # ten polls, and longer than any late batch
        )
        for _ in range(5):
            self._add_document()

    def simulate_night(self):
        choose, clock = self.random, self.service.clock
        evening = clock.now()
        self.clock.skew = choose.choice([0, choose.uniform(-6 * HOUR, 6 * HOUR)])
        for _ in range(choose.randint(1, 2)):
            self._edit()
        for route in choose.choices(list(EXCHANGE_FAULTS), [5, 1, 2, 4, 1, 1, 1], k=choose.randint(0, 3)):
            self.service.inject(route, choose.choice(EXCHANGE_FAULTS[route]), times=choose.choice([1, 1, 1, 4]))
        for _ in range(5):
            started = clock.now()
            over = self._start(crash_step=choose.randrange(40) if choose.random() < 0.3 else None)
            if over:
                break
            clock.advance(4 * HOUR - (clock.now() - started) % (4 * HOUR) if self._cron else 1)
            if choose.random() < 0.2:
                self._edit()
        clock.advance(24 * HOUR - (clock.now() - evening) % (24 * HOUR))

    def run_without_faults(self):
        """With no more faults, the job must come to an end."""
        self._has_faults = self._cron = given_up = False
        self.service.heal()
        self.service.clock.advance(24 * HOUR)
        self._start(crash_step=None)  # the batches in flight may still hold faults
        for _ in range(10):
            result = self._run(retry_failed=given_up)
            self.service.clock.advance(24 * HOUR)
            if given_up := "coverage" in result.reasons and "budget" not in result.reasons:
                # Rightly so only where real-time calls were cut off again and again, and the gap says as much.
                gaps = [gap["detail"] for gap in self.project.table("gaps") if gap["kind"] != "not_found"]
                assert {bool(re.search(r"Tried ([4-9]|\d\d) times.*interrupted", gap)) for gap in gaps} == {True}, gaps
                self.seen["jobs that needed --retry-failed"] += 1
            elif "budget" not in result.reasons and not audit.query(self.project, _OPEN):
                return
        raise AssertionError(f"The job does not finish: {result.message}")

    def list_wrong_findings(self):
        expected = {
            (name, question["id"]): ("supported", said[topic]) if topic in said else ("not_found", None)
            for name, said in self.documents.items()
            for question in self.project.questions
            for topic in [question["id"]]
        }
        found = {key: (row["status"], row["answer"]) for key, row in self.project.findings().items()}
        return sorted(set(expected.items()) ^ set(found.items()), key=str)

    def list_double_bills(self):
        """Cells and claims that were paid for again after a whole reply to them had reached us."""
        cut_off = {id(item) for item in audit.list_unstored_replies(self.project) if not item.batch_id}
        owned, twice = set(), []
        for item in audit.list_paid_items(self.service):
            request = item.request
            work = {(request.model, request.source_text, question.text) for question in request.questions}
            work |= {claim.fingerprint for claim in request.claims}
            twice += owned & work
            if item.result["stop_reason"] == "end_turn" and item.result["content"] and id(item) not in cut_off:
                owned |= work
        return twice

    def list_overruns(self):
        spent = defaultdict(float)
        for bill in self.service.billed:
            spent[datetime.fromtimestamp(bill.sent_at + self._skew_at[bill.sent_at], self.zone).date()] += bill.dollars
        self.seen["days that spent over half the budget"] += sum(day > self.budget / 2 for day in spent.values())
        return {day: dollars for day, dollars in spent.items() if dollars > self.budget}

    def _run(self, **options):
        path = self.project.path
        return pipeline.run(path, clock=self.clock, wait=not self._cron, poll=POLL, allow_removals=True, **options)

    def _start(self, crash_step):
        result = None
        with CrashInjector(self.service, crash_step).install() as injector, suppress(*STOPS):
            result = self._run()
        self.torn += audit.list_torn_publications(self.project.output)
        self.seen.update(
            ["starts", *(["crashes"] if injector.has_crashed else result.reasons if result else ["exit 1"])]
        )
        return result and not injector.has_crashed and "waiting" not in result.reasons

    def _on_exchange(self, side, exchange):
        self._skew_at[exchange.at] = self.clock.skew
        if exchange.route == "create" and self._has_faults and self.random.random() < 0.3:
            size = len(json.loads(exchange.body)["requests"])
            alike = [f"{self.random.getrandbits(80):020x}-{number}" for number in range(size)]
            self.service.add_foreign_batch(size, seconds=self.random.choice([0, HOUR, 5 * HOUR]), custom_ids=alike)
            self.seen["foreign batches"] += 1

    def _batch_seconds(self):
        return self.random.choices([0, HOUR, 9 * HOUR, math.inf], [10, 6, 1, 1])[0] if self._has_faults else 0

    def _item_fault(self, request):
        # Bounded, since a request that fails often enough is rightly given up.
        subject = request.source_text or request.claims[0].text
        roll = self.random.random()
        if roll < 0.15 and self._spoiled[subject] < 1:
            self._spoiled[subject] += 1
            return self.random.choice(UNPAID + WASTED)
        if request.kind == "ask" and self._has_faults:
            return outcomes.UNKNOWN_BLOCK if roll > 0.9 else VERBOSE_REPLY
        return None

    def _edit(self):
        choose, project = self.random, self.project
        name = choose.choice(sorted(self.documents))
        crowded = len(self.documents) > 6
        match choose.choice(["add", "change", "change", "rename", "copy", "remove", "reword", "ask"]):
            case "add" if not crowded:
                self._add_document()
            case "copy" if not crowded:
                self._write(self._new_name(), self.documents[name])
            case "rename":
                self._write(self._new_name(), self.documents[name])
                self._remove(name)
            case "remove" if len(self.documents) > 2:
                self._remove(name)
            case "ask" if len(project.questions) < len(TOPICS):
                project.configure([*project.questions, self._question(TOPICS[len(project.questions)])])
            case "reword":
                position = choose.randrange(len(project.questions))
                project.questions[position] = self._question(TOPICS[position])
                project.configure()
            case _:
                self._add_document(name)

    def _add_document(self, name=None):
        topics = [TOPICS[0], *self.random.sample(TOPICS[1:], 2)]
        self._write(name or self._new_name(), {topic: f"value {self._next()}" for topic in topics})

    def _write(self, name, said):
        self.documents[name] = said
        self.project.write(name, "".join(f"On {topic}: {value}.\n\n" for topic, value in said.items()))

    def _remove(self, name):
        del self.documents[name]
        (self.project.documents / name).unlink()

    def _question(self, topic):
        return {"id": topic, "question": f"What is said of [{topic}], in wording {self._next()}?"}

    def _new_name(self):
        return f"document-{self._next()}.txt"

    def _next(self):
        self._serial += 1
        return self._serial
