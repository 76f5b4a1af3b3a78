"""What the ledger stores with each request, from which its response is interpreted. A stored format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pipeline.domain.cascade import Route

Span = tuple[int, int]  # passage indexes, counted through all of a subject's documents; the end is exclusive

# Set to true in the spec of a request that only the cascade's calibration needs.
CALIBRATION_FLAG = "is_calibration"


@dataclass(frozen=True, slots=True, kw_only=True)
class AskTaskSpec:
    question_ids: Mapping[str, str]  # by answer cache key, as the request named them
    span: Span | None  # None for excerpts
    sources: Sequence[Any]  # from `serialize_sources`
    has_pdf: bool
    split_depth: int
    routes: Mapping[str, Route] = field(default_factory=dict)  # by answer cache key, in a `screen` request
    max_disagreement: float | None = None  # the setting under which `routes` were chosen
    has_images: bool = False
    omits_images: bool = False  # it has pages with uncertain layout, without their images

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            question_ids=stored["cells"],
            span=stored["span"] and (stored["span"][0], stored["span"][1]),
            sources=stored["shown"],
            has_pdf=stored["pdf"],
            split_depth=stored["depth"],
            routes=stored.get("routes", {}),
            max_disagreement=stored.get("max_disagreement"),
            has_images=stored.get("has_images", False),
            omits_images=stored.get("omits_images", False),
        )

    def to_json(self) -> dict[str, Any]:
        routing = {"routes": self.routes, "max_disagreement": self.max_disagreement} if self.routes else {}
        stored = {"cells": self.question_ids, "span": self.span, "shown": self.sources, "pdf": self.has_pdf}
        flags = {"has_images": self.has_images, "omits_images": self.omits_images}
        return {**stored, "depth": self.split_depth, **routing, **{name: True for name in flags if flags[name]}}


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckTaskSpec:
    item_keys: Sequence[str]  # the verdict cache key of each item, in request order

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(item_keys=stored["items"])

    def to_json(self) -> dict[str, Any]:
        return {"items": self.item_keys}
