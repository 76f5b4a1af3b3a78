"""The local engine and its client. The models and their libraries load on first use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pipeline.domain.attempts import FREE, ModelPricing
from pipeline.domain.clock import Clock
from pipeline.domain.engine import EncodedRequest, EngineCapabilities, UsageSample
from pipeline.domain.examples import ExampleSource
from pipeline.domain.job import Job
from pipeline.domain.publication_status import EngineProfile
from pipeline.domain.tasks import Ask, Outcome, Result, Stage, Usage
from pipeline.engines.example_selection import select_examples
from pipeline.engines.local import cache
from pipeline.engines.local.cache import Prepared
from pipeline.engines.local.codec import LocalCodec, encode_sections, encode_verdicts
from pipeline.engines.local.identity import get_cache_key, get_model_name
from pipeline.engines.local.scores import build_scores, describe

CACHE_DIRECTORY = "local-engine"


@dataclass(frozen=True, slots=True, kw_only=True)
class LocalClient:
    """Holds only the trained model, so that it can be pickled and answer on any worker."""

    packed_model: bytes
    batch_client: None = None

    def send_request(self, request: EncodedRequest) -> Result:
        from pipeline.engines.local.answering import ask, check
        from pipeline.engines.local.model import unpack

        model = unpack(self.packed_model) if self.packed_model else None
        if isinstance(task := request.task, Ask):
            raw = encode_sections(ask(task, model))
        else:
            raw = encode_verdicts([check(item, model) for item in task.items])
        return Result(outcome=Outcome.SUCCEEDED, raw=raw)


class LocalEngine:
    capabilities = EngineCapabilities(
        is_billed=False, is_generative=False, runs_on_workers=True, learns_from_reviews=True
    )
    codec = LocalCodec()

    def __init__(self, job: Job, clock: Clock, examples: ExampleSource) -> None:
        self._job = job
        self._examples = examples
        self._reviewed = examples.load_reviewed()

    @cached_property
    def models(self) -> tuple[str, str]:
        name = get_model_name(self._job, self._examples.get_directory_digest(), self._reviewed)
        return name, f"{name}-check"

    def get_client(self) -> LocalClient:
        from pipeline.engines.local.embedding import embedder

        embedder()  # a failed download is reported once here, and not by every worker
        return LocalClient(packed_model=self._prepared.model)

    def verify_models(self, *, batch: bool = True) -> None:
        pass

    def get_profile(self) -> EngineProfile:
        scores = self._prepared.scores
        return EngineProfile(
            name="local",
            model=self.models[0],
            check_model=self.models[1],
            description=describe(scores, checked=self._job.check),
            scores=scores,
        )

    def get_pricing(self, model: str, *, batch: bool) -> ModelPricing:
        return FREE

    def estimate_billed_usage(self, model: str, stage: Stage, usage: Usage) -> Usage:
        return Usage()

    def calibrate(self, samples: Sequence[UsageSample]) -> None:
        pass

    @cached_property
    def _prepared(self) -> Prepared:
        path = self._job.state / CACHE_DIRECTORY / f"{get_cache_key(self.models[0])}.zip"
        if (prepared := cache.load(path)) is None:
            prepared = self._train_model()
            cache.store(path, prepared)
        return prepared

    def _train_model(self) -> Prepared:
        directory = self._examples.load_directory()
        exclusions = list(directory.unreadable_subjects), list(directory.reworded_question_ids)
        if not (examples := select_examples([*directory.examples, *self._reviewed], self._job.questions)):
            return Prepared(b"", build_scores(0, {}, None, *exclusions))
        from pipeline.engines.local.model import pack
        from pipeline.engines.local.training import train

        model, tallies, floor = train(examples, self._job.questions)
        return Prepared(pack(model), build_scores(len(examples), tallies, floor._asdict(), *exclusions))
