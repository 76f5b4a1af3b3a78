"""Where a job stands when it publishes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from pipeline.domain.cascade import CascadeReport


@dataclass(frozen=True, slots=True, kw_only=True)
class EngineProfile:
    name: str
    model: str
    check_model: str
    description: str = ""  # for the top of the report: who answered, and how well it is known to
    scores: Mapping[str, object] = field(default_factory=dict)  # JSON values, for the manifest


@dataclass(frozen=True, slots=True, kw_only=True)
class PublicationStatus:
    engine: EngineProfile
    now: datetime
    final: bool  # goes to `latest`; otherwise to `interim`
    finished: bool  # no work is left
    held_by_budget: bool = False
    due: datetime | None = None
    late: bool = False
    sample: int | None = None
    cost_usd: float = 0.0  # over the life of the job
    cost_today_usd: float = 0.0
    tag: str | None = None  # from `run --tag`
    is_review_only: bool = False
    cascade: CascadeReport | None = None
