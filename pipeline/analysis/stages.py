"""Each stage, defined once: when it runs, on which model, and what it is assumed to use.

The size of a follow-up stage depends on the answers. The token counts here are assumptions from public contract sets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import ClassVar, NamedTuple

from pipeline.domain.cascade import Route
from pipeline.domain.job import Job
from pipeline.domain.tasks import Stage, Usage

FIRST_READS: tuple[Stage, ...] = ("ask", "screen")
SUMMARY_GROUP_SIZE = 25
_MAX_SUMMARY_GROUPS = 8
_SECOND_READ_SETTLE_SHARE = 0.25  # of subjects, in which the second read cites something
_ESCALATION_SHARE = 0.2  # of the answers on the `cheap` route
# Real-time latency, on the slow side; these are assumptions, not measurements.
_SECONDS_PER_CALL = 20.0
_SECONDS_PER_ANSWER = 2.0
_SECONDS_PER_VERDICT = 0.5  # also for a second read's answer, which is mostly "not stated"
_CHARACTERS_PER_SECOND = 15_000.0  # a rate limit of some 360,000 input tokens a minute


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkloadSize:
    """One first-read request."""

    input_tokens: int
    output_tokens: int
    question_count: int
    question_tokens: float  # the part of `input_tokens` that is question text
    answered_share: float
    max_part_tokens: float  # of one request to `check_model`

    def get_any_answered_probability(self, share: float = 1.0) -> float:
        return 1 - (1 - share * self.answered_share) ** self.question_count


class StageUsage(NamedTuple):
    stage: Stage
    model: str
    usage: Usage


class StageDefinition:
    """The defaults describe a first read, whose size the engine computes from the request itself."""

    name: ClassVar[Stage]
    follows: ClassVar[tuple[Stage, ...]] = ()
    uses_check_model: ClassVar[bool] = False
    reads_everything: ClassVar[bool] = True

    def __init__(self, job: Job, route: Route) -> None:
        self.job = job
        self.route = route
        self.model = job.check_model if self.uses_check_model else job.model

    def is_enabled(self) -> bool:
        return True

    def estimate_usage(self, size: WorkloadSize) -> list[Usage]:
        """Return the expected requests that follow from one first read."""
        return []

    def reserve_usage(self, previous_stage: Stage, max_usage: Usage) -> Usage:
        """Return what the budget holds back while a request of `previous_stage` with `max_usage` is in flight."""
        return max_usage

    def estimate_seconds(self, open_findings: float) -> float:
        """Return the real-time duration for one subject."""
        return _SECONDS_PER_CALL + open_findings * _SECONDS_PER_ANSWER


class AskStage(StageDefinition):
    name = "ask"

    def is_enabled(self) -> bool:
        return self.route == "full"


class ScreenStage(StageDefinition):
    name = "screen"
    uses_check_model = True

    def is_enabled(self) -> bool:
        return self.route != "full"


class SettleStage(StageDefinition):
    name = "settle"
    follows = ("screen", "second_read")
    reads_everything = False

    def is_enabled(self) -> bool:
        return self.route != "full" or self.job.second_read

    def estimate_usage(self, size: WorkloadSize) -> list[Usage]:
        if self.route == "full":
            return []
        share = _ESCALATION_SHARE if self.route == "cheap" else 1.0
        probability = size.get_any_answered_probability(share)
        input_tokens = round(probability * 1_400 + share * size.answered_share * size.question_count * 530)
        output_tokens = round(min(probability, share) * size.output_tokens)
        return [Usage(input_tokens=min(input_tokens, size.input_tokens), output_tokens=output_tokens)]

    def reserve_usage(self, previous_stage: Stage, max_usage: Usage) -> Usage:
        if previous_stage == "screen":
            return Usage(input_tokens=_count_prompt_tokens(max_usage) // 3, output_tokens=max_usage.output_tokens)
        share = _SECOND_READ_SETTLE_SHARE
        return Usage(input_tokens=round(4_000 * share), output_tokens=round(2_500 * share))

    def estimate_seconds(self, open_findings: float) -> float:
        if self.route == "full":
            return _SECOND_READ_SETTLE_SHARE * _SECONDS_PER_CALL
        return super().estimate_seconds(open_findings)


class SecondReadStage(StageDefinition):
    name = "second_read"
    follows = FIRST_READS
    uses_check_model = True

    def is_enabled(self) -> bool:
        return self.job.second_read

    def estimate_usage(self, size: WorkloadSize) -> list[Usage]:
        """It runs unless every question is answered, in parts that stay under the long-prompt price."""
        share, question_count = size.answered_share, size.question_count
        input_tokens = round((size.input_tokens - share * size.question_tokens) * (1 - share**question_count))
        part_count = ceil(input_tokens / size.max_part_tokens)
        output_tokens = round(question_count * (1 - share) * 20)
        return [Usage(input_tokens=input_tokens // part_count, output_tokens=output_tokens) for _ in range(part_count)]

    def estimate_seconds(self, open_findings: float) -> float:
        return _SECONDS_PER_CALL + len(self.job.questions) * _SECONDS_PER_VERDICT


class CheckStage(StageDefinition):
    name = "check"
    follows = (*FIRST_READS, "settle", "summary")
    uses_check_model = True
    reads_everything = False

    def is_enabled(self) -> bool:
        return self.job.check

    def estimate_usage(self, size: WorkloadSize) -> list[Usage]:
        answer_count = size.question_count * size.answered_share
        input_tokens = round((size.get_any_answered_probability() + answer_count) * 700)
        return [Usage(input_tokens=input_tokens, output_tokens=round(answer_count * 120))]

    def reserve_usage(self, previous_stage: Stage, max_usage: Usage) -> Usage:
        return Usage(input_tokens=4 * max_usage.output_tokens, output_tokens=max_usage.output_tokens)

    def estimate_seconds(self, open_findings: float) -> float:
        settle_share = _SECOND_READ_SETTLE_SHARE * self.job.second_read if self.route == "full" else 1.0
        return (1 + settle_share) * _SECONDS_PER_CALL + len(self.job.questions) * _SECONDS_PER_VERDICT


_SUBJECT_STAGES = (AskStage, ScreenStage, SettleStage, SecondReadStage, CheckStage)


class StagePlan:
    """The stages of a job whose questions all take `route`, and its summary, which runs once for the job.

    The default route is the slowest that the job can take: a calibrated cascade may fall back to a full read.
    """

    def __init__(self, job: Job, route: Route | None = None) -> None:
        self._job = job
        self._route = route or ("passages" if job.screen and job.max_disagreement >= 1 else "full")
        self._stages = [stage for stage in (cls(job, self._route) for cls in _SUBJECT_STAGES) if stage.is_enabled()]
        self._has_summary = job.summary and job.check

    def list_rounds(self) -> list[str]:
        """Return the stages of each round, when no request has to be sent again."""
        rounds, stages = [], self._stages[:1]
        while stages:
            names = {stage.name for stage in stages}
            rounds.append(" and ".join(stage.name.replace("_", " ") for stage in stages))
            stages = [stage for stage in self._stages if names.intersection(stage.follows)]
        return [*rounds, "summary", "check"] if self._has_summary else rounds

    def estimate_follow_up_usage(self, size: WorkloadSize) -> list[StageUsage]:
        return [
            StageUsage(stage.name, stage.model, usage) for stage in self._stages for usage in stage.estimate_usage(size)
        ]

    def reserve_follow_up_usage(self, stage_name: Stage, max_usage: Usage) -> list[StageUsage]:
        """Return what the budget holds back for the stages that directly follow a request."""
        stages = StagePlan(self._job, "passages")._stages if stage_name == "screen" else self._stages
        return [
            StageUsage(stage.name, stage.model, stage.reserve_usage(stage_name, max_usage))
            for stage in stages
            if stage_name in stage.follows
        ]

    def estimate_summary_usage(self, subject_count: int, answered_share: float) -> Sequence[StageUsage]:
        """Only a question with an answer has a summary, whose requests quote only the subjects that answer it."""
        probability = 1 - (1 - answered_share) ** subject_count
        if not (probability and self._has_summary):
            return []
        answered_count = min(subject_count * answered_share / probability, SUMMARY_GROUP_SIZE * _MAX_SUMMARY_GROUPS)
        request_count = _count_summary_requests(round(answered_count))
        group_size = answered_count / max(request_count - 1, 1)
        usage = Usage(input_tokens=round(900 + 500 * group_size), output_tokens=round(100 + 20 * group_size))
        question_count = ceil(len(self._job.questions) * probability)
        return [StageUsage("summary", self._job.model, usage)] * (question_count * request_count)

    def estimate_max_summary_usage(self, subject_count: int) -> Sequence[StageUsage]:
        usage = StageUsage("summary", self._job.model, Usage(input_tokens=28_000, output_tokens=3_000))
        return [usage] * (len(self._job.questions) * _count_summary_requests(subject_count) * self._has_summary)

    def estimate_real_time_seconds(
        self, subject_count: int, character_count: int, open_finding_count: int, *, first_read: bool = True
    ) -> float:
        """Return the duration of every remaining stage in real time; without `first_read`, of the follow-up stages."""
        if not subject_count:
            return 0.0
        stages, concurrency = self._stages[0 if first_read else 1 :], self._job.concurrency
        subject_seconds = sum(stage.estimate_seconds(open_finding_count / subject_count) for stage in stages)
        read_count = max(sum(stage.reads_everything for stage in stages), 1)
        seconds = max(
            ceil(subject_count / concurrency) * subject_seconds, character_count * read_count / _CHARACTERS_PER_SECOND
        )
        if self._has_summary:
            group_count = min(ceil(subject_count / SUMMARY_GROUP_SIZE), _MAX_SUMMARY_GROUPS) + 1
            seconds += 4 * _SECONDS_PER_CALL * ceil(len(self._job.questions) * group_count / concurrency)
        return seconds


def count_summary_groups(subject_count: int) -> int:
    """Return a power of two, so that a new subject seldom moves the others to another group."""
    return min(1 << ((subject_count - 1) // SUMMARY_GROUP_SIZE).bit_length(), _MAX_SUMMARY_GROUPS)


def _count_summary_requests(subject_count: int) -> int:
    """One request for each group and, if there are several, one that merges them."""
    group_count = count_summary_groups(subject_count)
    return group_count + (group_count > 1)


def _count_prompt_tokens(usage: Usage) -> int:
    return usage.input_tokens + usage.cache_write_tokens + usage.cache_read_tokens
