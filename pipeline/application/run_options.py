"""The options of one invocation of `run`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from pipeline.domain.job import Job
from pipeline.errors import UsageError


@dataclass(frozen=True, slots=True, kw_only=True)
class RunOptions:
    """The field names are the keywords of `pipeline.run`."""

    wait: bool = True
    poll: float = 60.0  # seconds
    sample: int | None = None  # a number of subjects
    now: bool = False  # send every request in real time
    retry_failed: bool = False
    refresh: bool = False
    refresh_question: str | Sequence[str] = ()
    accept_new_readings: bool = False
    allow_removals: bool = False
    new_ledger: bool = False
    tag: str | None = None

    @property
    def refresh_question_ids(self) -> tuple[str, ...]:
        return (self.refresh_question,) if isinstance(self.refresh_question, str) else (*(self.refresh_question or ()),)


def validate_options(job: Job, options: RunOptions) -> None:
    for field in fields(options):
        # A scheduler's template gives text, and refresh="false" is true: it would pay for every answer again.
        if isinstance(value := getattr(options, field.name), str) and field.name not in ("refresh_question", "tag"):
            expected = "True or False" if field.type is bool else "a number"
            raise UsageError(f"{field.name} is the text {value!r}; give {expected}.")
    if not options.wait and job.due is not None and job.every is None:
        raise UsageError(
            "--no-wait with `due` needs to know when the job next starts. "
            'Add how often the scheduler starts it to the job, such as every = "4h".'
        )
    if options.sample is not None:
        if options.sample < 1:
            raise UsageError(f"sample is {options.sample}; give a number of subjects, 1 or more.")
        if options.refresh or options.refresh_question_ids:
            flag = "--refresh" if options.refresh else "--refresh-question"
            raise UsageError(f"{flag} would drop every subject's answers, not only the sample's. Omit one of the two.")
        if options.tag is not None:
            raise UsageError("--tag names a finished run of the whole job, so it cannot be combined with --sample.")
    if not options.poll > 0:
        raise UsageError(f"poll is {options.poll}; give a number of seconds above 0.")
    question_ids = [question.id for question in job.questions]
    if unknown_ids := [entry for entry in options.refresh_question_ids if entry not in question_ids]:
        raise UsageError(
            f"--refresh-question {unknown_ids[0]}: the job has no such question. Its ids are {', '.join(question_ids)}."
        )
