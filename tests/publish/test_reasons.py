import pytest

from pipeline.domain.documents import Subject
from pipeline.domain.findings import Finding, Reason, ReasonCode
from pipeline.domain.questions import Question
from pipeline.publish.reasons import FindingExplainer


@pytest.mark.parametrize(
    ("page_count", "unpaged_count", "expected_start"),
    [
        (1, 0, "The only page was read by 1 reader,"),
        (1, 1, "The only page, and 1 document with no pages, were read"),
        (1200, 0, "All 1,200 pages were read"),
        (None, 1, "The whole document was read"),
    ],
)
def test_not_found_detail_agrees_in_number_with_its_counts(page_count, unpaged_count, expected_start):
    reasons = [Reason(ReasonCode.NOT_STATED)]
    finding = Finding(question=Question(id="q", question="?"), status="not_found", reasons=reasons, reader_count=1)

    explanation = FindingExplainer(Subject(name="a", documents=()), page_count, unpaged_count).explain(finding)

    assert explanation.gap_detail.startswith(expected_start)
