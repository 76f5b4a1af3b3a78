"""The engines by the value of the job key `engine`. Each is imported only when a job uses it."""

from pkgutil import resolve_name

from pipeline.domain.clock import Clock
from pipeline.domain.engine import Engine
from pipeline.domain.examples import ExampleSource
from pipeline.domain.job import Job

ENGINE_CLASSES = {
    "claude": "pipeline.engines.claude.engine:ClaudeEngine",
    "local": "pipeline.engines.local.engine:LocalEngine",
}


def create_engine(job: Job, clock: Clock, examples: ExampleSource) -> Engine:
    engine: Engine = resolve_name(ENGINE_CLASSES[job.engine])(job, clock, examples)
    return engine
