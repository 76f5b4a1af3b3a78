"""Prose across subjects, written only from checked evidence and checked again.

Subjects are summarised in bounded groups. Where there are several, one more request merges the sentences that
passed the check, citing the same first-hand quotes.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from pipeline.analysis.asking import Asker
from pipeline.analysis.checking import Checker
from pipeline.analysis.config import AnalysisConfig, Reader
from pipeline.analysis.corpus import Corpus, CorpusEntry
from pipeline.analysis.stages import count_summary_groups
from pipeline.domain.attempts import Attempt, PlannedTask
from pipeline.domain.cache_keys import make_summary_key
from pipeline.domain.documents import Passage, Passages, Reading, pack
from pipeline.domain.ids import digest
from pipeline.domain.questions import Question
from pipeline.domain.rows import ClaimRow, EvidenceRow, SubjectRows, SummaryRows
from pipeline.domain.tasks import Cite

MAX_SUBJECTS = 200

HistoryLoader = Callable[[str], Sequence[Attempt]]


class SubjectClaims(NamedTuple):
    """One subject's checked claims on one question."""

    rank: str  # a hash of its name, so that a new subject disturbs one group and no other
    subject: str
    statements: list[str]
    evidence: list[EvidenceRow]


class SummaryInput:
    """A bounded choice of one question's supported findings, in which every kind of answer has its turn."""

    def __init__(self) -> None:
        self.subjects = 0
        self._by_answer: dict[str, list[SubjectClaims]] = defaultdict(list)

    def add(self, answer: str, subject_claims: SubjectClaims) -> None:
        self.subjects += 1
        kept = self._by_answer[answer]
        insort(kept, subject_claims, key=lambda entry: entry.rank)
        del kept[MAX_SUBJECTS:]

    def select_subjects(self) -> list[SubjectClaims]:
        in_turn = chain.from_iterable(zip_longest(*[kept for _, kept in sorted(self._by_answer.items())]))
        return sorted(
            [subject_claims for subject_claims in in_turn if subject_claims][:MAX_SUBJECTS],
            key=lambda entry: entry.subject,
        )


class Summary(NamedTuple):
    rows: SummaryRows | None
    tasks: list[PlannedTask]
    finished: bool


class _Prose(NamedTuple):
    claims: list[ClaimRow]
    evidence: list[EvidenceRow]
    tasks: list[PlannedTask]
    pending: bool


def collect_summary_inputs(subjects: Iterable[SubjectRows], questions: Sequence[Question]) -> dict[str, SummaryInput]:
    summary_input = {question.id: SummaryInput() for question in questions}
    kinds = {question.id: {"yes", "no", *question.choices} for question in questions}
    for rows in subjects:
        checked = [claim for claim in rows["claims"] if claim["verdict"] == "supported" and not claim["retracted"]]
        for finding in rows["findings"]:
            answer, question_id = finding["answer"], finding["question_id"]
            if finding["status"] not in ("supported", "partial") or finding["review"] in ("rejected", "corrected"):
                continue
            claims = {c["claim_id"]: c["text"] for c in checked if c["finding_id"] == finding["finding_id"]}
            if claims:
                evidence = [entry for entry in rows["evidence"] if entry["claim_id"] in claims]
                subject_claims = SubjectClaims(
                    digest(rows["subject"]), rows["subject"], list(claims.values()), evidence
                )
                summary_input[question_id].add(
                    answer if answer and answer in kinds[question_id] else "", subject_claims
                )
    return summary_input


def summarise_question(
    question: Question, summary_input: SummaryInput, config: AnalysisConfig, load_history: HistoryLoader
) -> Summary:
    chosen = summary_input.select_subjects()
    if not chosen:
        return Summary(None, [], finished=True)
    buckets = count_summary_groups(len(chosen))
    groups: dict[int, list[SubjectClaims]] = defaultdict(list)
    for subject_claims in chosen:
        groups[int(subject_claims.rank, 16) % buckets].append(subject_claims)
    written = []
    for _, group in sorted(groups.items()):
        statements = [
            f"{subject_claims.subject}: {text}" for subject_claims in group for text in subject_claims.statements
        ]
        written.append(
            _write_prose(
                question,
                statements,
                [e for subject_claims in group for e in subject_claims.evidence],
                config,
                load_history,
            )
        )
    if any(prose.pending for prose in written):
        return Summary(None, [task for prose in written for task in prose.tasks], finished=False)

    final = written[0]
    if len(written) > 1:
        cited = {entry["evidence_id"] for prose in written for entry in prose.evidence}
        first_hand = [
            entry for subject_claims in chosen for entry in subject_claims.evidence if entry["evidence_id"] in cited
        ]
        sentences = [claim["text"] for prose in written for claim in prose.claims if not claim["retracted"]]
        if first_hand:
            final = _write_prose(question, sentences, first_hand, config, load_history)
        if final.pending:
            return Summary(None, final.tasks, finished=False)
    rests_on = _describe_coverage(len(chosen), summary_input.subjects, len(groups), bool(final.evidence))
    rows = SummaryRows(question_id=question.id, rests_on=rests_on, claims=final.claims, evidence=final.evidence)
    return Summary(rows, [], finished=True)


def make_source_prefix(subject: str) -> str:
    """Every summary source of this subject has a key that starts so, which is how `forget` finds them."""
    return f"of-{digest(subject)}-"


def _write_prose(
    question: Question,
    statements: list[str],
    evidence: list[EvidenceRow],
    config: AnalysisConfig,
    load_history: HistoryLoader,
) -> _Prose:
    corpus, evidence_by_cite = _build_quote_corpus(evidence)
    notes = "\n".join(statements)
    key = make_summary_key(
        model=config.model,
        question=question,
        instructions=config.instructions,
        notes=notes,
        source_keys=list(corpus.entries),
    )
    attempts = load_history(key)
    asker, checker = Asker(config, corpus, attempts), Checker(config, corpus, attempts)
    progress = asker.read(Reader("summary", config.model, {question.id: key}), question)
    sentences = [] if progress.is_pending else [c for answer in progress.answers for c in answer.section.claims]
    judged = checker.judge_claims(question, sentences)
    claims, cited = [], []
    for one in judged:
        row = one.to_row(None, question.id)
        row["retracted"] = row["verdict"] != "supported"
        row["reason"] = row["reason"] if row["verdict"] else "The check gave no verdict."
        row["derived_from"] = list(
            dict.fromkeys(e["claim_id"] for cite in one.claim.cites for e in evidence_by_cite[cite])
        )
        claims.append(row)
        for cite in () if row["retracted"] else one.claim.cites:
            entry = evidence_by_cite[cite][0].copy()
            entry["claim_id"], entry["finding_id"] = row["claim_id"], None
            cited.append(entry)
    tasks = [*asker.take_tasks(key, send_as="search_results", notes=notes), *checker.take_tasks(key)]
    return _Prose(claims, cited, tasks, progress.is_pending or any(one.judgement.is_pending for one in judged))


def _build_quote_corpus(evidence: list[EvidenceRow]) -> tuple[Corpus, dict[Cite, list[EvidenceRow]]]:
    """The quotes as a corpus with a source for each document, and the first-hand rows evidence_by_cite each passage."""
    documents: dict[tuple[str, str], dict[str, list[EvidenceRow]]] = defaultdict(lambda: defaultdict(list))
    for entry in evidence:
        documents[entry["subject"], entry["document"]][entry["evidence_id"]].append(entry)
    entries, evidence_by_cite = [], {}
    for (subject, document), quotes in documents.items():
        firsts = [rows[0] for rows in quotes.values()]
        packed = pack(
            Reading(passages=[Passage(e["quote"], e["start"], e["end"], section=e["section"]) for e in firsts])
        )
        key = make_source_prefix(subject) + digest(packed.summary.id, document, firsts[0]["document_date"])
        entries.append(
            CorpusEntry(
                key=key,
                title=subject if document == subject else f"{subject}: {document.rpartition('/')[2]}",
                size=len(firsts),
                characters=packed.summary.characters,
                load=partial(Passages, packed.passages),
                date=firsts[0]["document_date"],
            )
        )
        evidence_by_cite.update({Cite(key, index): rows for index, rows in enumerate(quotes.values())})
    return Corpus(entries, contiguous=False), evidence_by_cite


def _describe_coverage(used: int, supported: int, groups: int, has_prose: bool) -> str:
    subjects = f"{supported:,} subject{'' if supported == 1 else 's'} with a supported answer"
    if not has_prose:
        return f"No summary sentence passed the check; the tally covers the {subjects}."
    share = "the" if used == supported else f"{used:,} of the"
    grouped = f", in {groups} groups that were then merged" if groups > 1 else ""
    return f"Written from the checked evidence of {share} {subjects}{grouped}. The tally covers every subject."
