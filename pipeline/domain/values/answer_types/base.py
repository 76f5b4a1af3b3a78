"""The interface of an answer type."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date
from typing import ClassVar

from pipeline.domain.questions import Question
from pipeline.domain.values.comparisons import NEGATIVE_OPERATORS
from pipeline.domain.values.equality import plain_form
from pipeline.domain.values.logic import evaluate_all, evaluate_any
from pipeline.domain.values.value import Value


class AnswerType(ABC):
    """How the answers to one question are requested, parsed and compared. Special answers never reach it."""

    expect_example: ClassVar[str]  # completes "Write ..." in the error for an invalid `expect`
    is_free_text: ClassVar[bool] = False  # "Not provided" can be an answer, and is not a gap
    is_table: ClassVar[bool] = False
    accepts_choices: ClassVar[bool] = False

    def __init__(self, question: Question) -> None:
        self.question = question

    @property
    @abstractmethod
    def description(self) -> str:
        """The format of the answer, for the prompt. Empty for free text."""

    @property
    def allowed_answers(self) -> tuple[str, ...]:
        """The canonical answers of a closed type. Empty for an open type."""
        return ()

    @abstractmethod
    def parse_value(self, text: str, raw_text: str) -> Value:
        """`text` is `raw_text` on one line and without markup."""

    def is_parsed(self, value: Value) -> bool:
        """False if `value` is only the answer's text, because it does not fit the type."""
        return True

    def is_same_value(self, first: Value, second: Value) -> bool:
        """Compares two values whose texts differ."""
        return plain_form(first.text) == plain_form(second.text) != ""

    def get_default_operator(self, target: str) -> str:
        """Returns the operator of an `expect` that has none."""
        return "="

    @abstractmethod
    def find_target_error(self, operator: str, target: str) -> str | None:
        """Returns why no answer can be compared with `target`, or None if the comparison is valid."""

    def evaluate_comparison(
        self, answer: str, operator: str, targets: Sequence[str], today: date | None
    ) -> bool | None:
        """A negative operator must hold for all of `targets`, and any other for one of them. None is unknown."""
        combine = evaluate_all if operator in NEGATIVE_OPERATORS else evaluate_any
        return combine(self.compare_target(answer, operator, target, today) for target in targets)

    @abstractmethod
    def compare_target(self, answer: str, operator: str, target: str, today: date | None) -> bool | None: ...
