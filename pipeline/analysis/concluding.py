"""From the readers' answers to one conclusion: first read, second read, and settle where an answer needs `model`."""

from dataclasses import dataclass, field

from pipeline.analysis.asking import Asker, PartFailure, ReadProgress
from pipeline.analysis.config import AnalysisConfig
from pipeline.analysis.table_answers import flag_dropped_rows, is_empty_table, merge_table_rows
from pipeline.domain.cache_keys import make_settle_key
from pipeline.domain.cascade import Route
from pipeline.domain.findings import Answer
from pipeline.domain.questions import CONFLICTING, NOT_STATED, UNCLEAR, Question
from pipeline.domain.tasks import Claim, Section
from pipeline.domain.values import Value, reports_only_silence, reports_unread_text, same_answer


@dataclass(slots=True)
class Conclusion:
    answer: Answer | None = None  # None where nothing was found, or nothing is known yet
    is_pending: bool = False
    failures: list[PartFailure] = field(default_factory=list)
    near_misses: list[Claim] = field(default_factory=list)  # cited under "not stated"
    caveats: list[str] = field(default_factory=list)  # remarks that cast doubt on "not stated"
    model: str | None = None  # of the first reader
    reader_count: int = 0
    attempt_count: int = 0
    citations_dismissed: bool = False  # a reader cited passages, and `model` found no answer in them

    def add_progress(self, progress: ReadProgress) -> list[Answer]:
        """Return the answers other than "not stated"."""
        self.is_pending = progress.is_pending
        self.failures += progress.failures
        self.attempt_count += progress.attempt_count
        stated = []
        for answer in progress.answers:
            self.model = self.model or answer.attempt.model
            if answer.value.text != NOT_STATED:
                stated.append(answer)
                continue
            if answer.section.claims:
                self.near_misses += [claim for claim in answer.section.claims if claim.cites]
            self.caveats += _list_caveats(answer.section)
        return stated


def _list_caveats(section: Section) -> list[str]:
    """Return the texts of a "not stated" section that report something other than the sources' silence."""
    caveats = [claim.text for claim in section.claims if claim.is_row or reports_unread_text(claim.text)]
    if section.missing and reports_unread_text(section.missing):
        caveats.append(section.missing)
    if section.unparsed_text and not reports_only_silence(section.unparsed_text):
        caveats.append(section.unparsed_text)
    return caveats


def conclude(question: Question, route: Route, asker: Asker, config: AnalysisConfig) -> Conclusion:
    conclusion = Conclusion()
    first_reader = config.full_reader if route == "full" else config.screen_reader
    for reader in filter(None, (first_reader, config.second_reader)):
        answers = conclusion.add_progress(asker.read(reader, question, route if reader.stage == "screen" else None))
        if conclusion.is_pending:
            break
        conclusion.reader_count += 1
        if not answers:
            if conclusion.failures:
                break
            continue
        if any(answer.table_rows for answer in answers):  # a part with no rows does not dispute the others
            answers = [answer for answer in answers if not is_empty_table(answer)]
        merged = _merge_answers(answers)
        is_consistent = _are_consistent(question, answers)
        is_trusted = reader.stage == "ask" or (reader.stage == "screen" and route == "cheap" and _is_plain(merged))
        cites = sorted({cite for answer in answers for cite in answer.cites})
        if (is_trusted and is_consistent) or not cites:
            conclusion.answer = merged
            break
        settle_key = make_settle_key(model=config.model, answer_key=reader.answer_keys[question.id], cites=cites)
        settling = asker.settle(question, settle_key, cites)
        if settled := conclusion.add_progress(settling):
            is_disputed = not is_consistent or answers[0].value.text == CONFLICTING
            conclusion.answer = _add_other_sides(question, settled[0], answers) if is_disputed else settled[0]
            if reader.stage == "ask":
                conclusion.answer = flag_dropped_rows(conclusion.answer, merged)
        elif reader.stage == "ask" and settling.answers:
            # The same model cited these passages for an answer, so `not_found` would be false.
            conclusion.answer = Answer(merged.section._replace(answer=UNCLEAR), Value(UNCLEAR), merged.attempt)
        elif settling.answers:
            conclusion.citations_dismissed = True
            continue
        break
    return conclusion


def _is_plain(answer: Answer) -> bool:
    section = answer.section
    has_caveat = section.is_inferred or section.missing or section.unparsed_text or answer.value.qualified
    return not (has_caveat or answer.table_reasons or answer.value.text in (UNCLEAR, CONFLICTING))


def _are_consistent(question: Question, answers: list[Answer]) -> bool:
    if question.columns and all(answer.table_rows for answer in answers):
        return True
    return all(same_answer(question, answers[0].value.text, other.value.text) for other in answers[1:])


def _add_other_sides(question: Question, settled: Answer, answers: list[Answer]) -> Answer:
    """Keep the claims that settle did not cite, so that the check judges the answer beside every side."""
    settled_cites = set(settled.cites)
    other_claims = [
        claim
        for answer in answers
        if answer.value.text != UNCLEAR
        and (answer.value.text == CONFLICTING or not same_answer(question, settled.value.text, answer.value.text))
        for claim in answer.section.claims
        if settled_cites and claim.cites and settled_cites.isdisjoint(claim.cites)
    ]
    return settled._replace(section=settled.section._replace(claims=(*settled.section.claims, *other_claims)))


def _merge_answers(answers: list[Answer]) -> Answer:
    """Combine the answers of a subject's parts. One part that states a value expressly suffices; a table needs all."""
    if len(answers) == 1:
        return answers[0]
    first = max(answers, key=lambda answer: answer.value.qualified)
    sections = [answer.section for answer in answers]
    table_rows, claims = merge_table_rows(answers)
    section = first.section._replace(
        claims=claims,
        missing="; ".join(dict.fromkeys(section.missing for section in sections if section.missing)),
        unparsed_text=" ".join(dict.fromkeys(section.unparsed_text for section in sections if section.unparsed_text)),
        is_inferred=(any if table_rows else all)(section.is_inferred for section in sections),
    )
    table_reasons = tuple(reason for answer in answers for reason in answer.table_reasons)
    return first._replace(section=section, table_rows=table_rows, table_reasons=table_reasons)
