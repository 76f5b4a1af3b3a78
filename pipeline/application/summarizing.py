"""Derives a question's summary under cache keys that survive a reader upgrade."""

from pipeline.analysis.summary import Summary, SummaryInput, summarise_question
from pipeline.application.assessment import SubjectAssessor
from pipeline.domain.questions import Question
from pipeline.ledger import Ledger


def derive_summary(
    question: Question, summary_input: SummaryInput, assessor: SubjectAssessor, ledger: Ledger
) -> Summary:
    """A quote's section enters the cache key, so the summary is derived with its original one. Rows get the current."""
    current_sections = {}
    for subject_claims in summary_input.select_subjects():
        reading_ids = {one.name: one.reading.id for one in ledger.subjects.get(subject_claims.subject).documents}
        for row in subject_claims.evidence:
            original_sections = ledger.readings.get_original_sections(reading_ids[row["document"]])
            current_sections[row["evidence_id"]] = row["section"]
            row["section"] = original_sections.get(str(row["start"]), row["section"])
    summary = summarise_question(question, summary_input, assessor.config, assessor.load_attempts)
    for row in summary.rows["evidence"] if summary.rows else ():
        row["section"] = current_sections[row["evidence_id"]]
    return summary
