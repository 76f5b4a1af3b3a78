"""Analysis against a service that answers at random."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.corpus import Corpus, CorpusEntry
from pipeline.analysis.subject import SubjectAnalysis
from pipeline.application.engine_factory import build_engine
from pipeline.domain.attempts import Attempt
from pipeline.domain.clock import SystemClock
from pipeline.domain.documents import Document, Passage, Passages, Reading, ReadingGap, Subject, pack
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.domain.rows import ANSWERED
from pipeline.domain.tasks import Ask, Outcome
from pipeline.publish.finding_rows import build_subject_rows

QUESTIONS = tuple(Question(id=f"q{n}", question=f"Is it {n}?", type="yes_no") for n in range(3))
JOB = Job(name="job", path=Path("job.toml"), documents="", questions=QUESTIONS, output="", state=Path())
FAILURES = [Outcome.EXPIRED, Outcome.TOO_LONG, Outcome.REFUSED, Outcome.INVALID, Outcome.INTERRUPTED]
ANSWERS = ["yes", "no", "not stated", "not stated", "not stated", "unclear", "conflicting", None]
VERDICTS = ["supported"] * 5 + ["partial", "unsupported", "contradicted", None]
ROUTES = ["full", "passages", "cheap"]
MAX_ROUNDS = 120


def make_subject(random):
    documents, texts = [], {}
    for number in range(random.randint(1, 3)):
        count = random.randint(0, 14)
        passages = [Passage(f"Text {number}.{n} " + "word " * 60, n * 400, n * 400 + 310, n + 1) for n in range(count)]
        gaps = (ReadingGap(kind="damaged", detail="d", action="a"),) if not count or random.random() < 0.15 else ()
        packed = pack(Reading(passages=passages, gaps=gaps, pages_total=count + len(gaps), pages_read=count))
        texts[packed.summary.id] = packed.passages
        documents.append(Document(name=f"{number}.pdf", location="", sha256=str(number), reading=packed.summary))
    return Subject(name="subject", documents=tuple(documents)), lambda reading: Passages(texts[reading])


def cited_sentence(task, random):
    position = random.randrange(len(task.sources))
    texts = task.sources[position].texts
    index = random.randrange(len(texts))
    citation = {"type": "content_block_location", "cited_text": texts[index], "document_index": position}
    citation |= {"start_block_index": index, "end_block_index": index + random.choice([1, 1, 1, 1, 99])}
    return {"type": "text", "text": f"Claim {random.randint(0, 50)} holds.\n", "citations": [citation]}


def reply(task, random, answered):
    if not isinstance(task, Ask):
        drawn = [(f"c{n + 1}", random.choice(VERDICTS)) for n in range(len(task.items))]
        entries = [{"id": claim, "reason": "r", "verdict": verdict} for claim, verdict in drawn if verdict]
        return [{"type": "text", "text": json.dumps({"verdicts": entries})}]
    blocks = []
    for question in task.questions:
        blocks.append({"type": "text", "text": f"## {question.id}\n"})
        blocks += [cited_sentence(task, random) for _ in range(random.choice([0, 1, 1, 2]))]
        if answer := random.choice(ANSWERS):
            blocks.append({"type": "text", "text": f"Answer: {answer}\n"})
            seen = {(source.key, index) for source in task.sources for index in source.passage_indexes}
            answered.setdefault((task.stage, question.id), set()).update(seen)
    return blocks


def assert_invariants(rows, subject, config, answered):
    assert [row["question_id"] for row in rows["findings"]] == [question.id for question in QUESTIONS]
    evidenced = {row["claim_id"] for row in rows["evidence"]}
    assert all(row["quote"] and row["page"] for row in rows["evidence"])
    assert all(claim["retracted"] != (claim["claim_id"] in evidenced) for claim in rows["claims"])
    every_passage = {(d.source_key, n) for d in subject.documents for n in range(d.reading.passage_count)}
    for finding in rows["findings"]:
        standing = [c for c in rows["claims"] if c["finding_id"] == finding["finding_id"] and not c["retracted"]]
        assert (finding["answer"] is not None) == (finding["status"] in ANSWERED)
        if finding["status"] in (*ANSWERED, "unclear", "contested"):
            assert standing
        if finding["status"] == "supported":
            assert {finding["verdict"], *[claim["verdict"] for claim in standing]} == {"supported"}
        if finding["status"] in ("supported", "not_found"):
            assert not any(document.reading.gaps for document in subject.documents)
        if finding["status"] == "not_found":
            question_id = finding["question_id"]
            assert every_passage in [answered.get((stage, question_id)) for stage in ("ask", "screen")]
            assert not config.second_reader or answered["second_read", question_id] == every_passage
        elif finding["status"] not in ("supported", "unchecked"):
            assert any(gap["question_id"] == finding["question_id"] for gap in rows["gaps"])


@settings(max_examples=300)
@given(
    st.randoms(use_true_random=True),
    st.booleans(),
    st.booleans(),
    st.sampled_from(ROUTES),
    st.sampled_from([0, 0.2, 0.6]),
)
def test_any_responses_give_valid_findings_and_the_loop_ends(random, check, second_read, route, failing):
    job = replace(JOB, check=check, second_read=second_read, screen=route != "full", fallback_model="claude-opus-5-6")
    config = AnalysisConfig.from_job(job, build_engine(job, None, SystemClock()), date(2027, 1, 4))
    subject, load = make_subject(random)
    attempts, answered = [], {}
    for _ in range(MAX_ROUNDS):
        analysis = SubjectAnalysis(subject, attempts, config, load)
        findings = analysis.assess_questions(dict.fromkeys(config.full_reader.answer_keys, route))
        rows = build_subject_rows(subject, findings, analysis.corpus.get_passages)
        tasks, finished = analysis.take_tasks(), all(finding.is_finished for finding in findings)
        assert_invariants(rows, subject, config, answered)
        assert finished == (not tasks)
        if finished:
            break
        for task in tasks:
            outcome = random.choice(FAILURES) if random.random() < failing else Outcome.SUCCEEDED
            content = reply(task.task, random, answered) if outcome is Outcome.SUCCEEDED else []
            attempts.append(
                Attempt(
                    custom_id=str(len(attempts)),
                    stage=task.task.stage,
                    model=task.task.model,
                    spec=json.loads(json.dumps(task.spec)),
                    outcome=outcome,
                    raw=json.dumps({"content": content}).encode(),
                )
            )
    assert finished
    assert "pending" not in {row["status"] for row in rows["findings"]}


@given(st.lists(st.integers(1, 900), min_size=1, max_size=60), st.integers(200, 20_000))
def test_parts_cover_every_passage_and_stay_under_the_limit(lengths, limit):
    packed = pack(Reading(passages=[Passage("x" * length, n, n + 1) for n, length in enumerate(lengths)]))
    corpus = Corpus([CorpusEntry("key", "title", len(lengths), sum(lengths), lambda: Passages(packed.passages))])

    parts = corpus.split_span(corpus.full_span, limit)

    assert {index for part in parts for index in range(*part)} == set(range(len(lengths)))
    assert all(corpus.get_weight(part) <= max(limit, lengths[part[1] - 1] + 50 + limit / 10) for part in parts)
