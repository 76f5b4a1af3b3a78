"""The routes of the `screen` cascade and the record of their calibration."""

from typing import Literal, TypedDict

# For a question that `check_model` has read: keep its checked answer, have `model` answer from the passages that it
# cited, or have `model` read the subject in full.
Route = Literal["cheap", "passages", "full"]


class QuestionRoute(TypedDict):
    question_id: str
    route: Route
    sample_size: int  # findings in the sample that the full read answered
    disagreement_count: int  # of those, the ones that the route missed or answered differently


class CascadeReport(TypedDict):
    """Shares are from 0 to 1, of the findings that a full read by `model` answers."""

    max_disagreement: float
    disagreement: float | None
    upper_bound: float | None  # at 95% confidence
    is_certified: bool
    sampled_subjects: int
    explanation: str
    questions: list[QuestionRoute]
