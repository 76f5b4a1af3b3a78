"""Faults of one request. An item fault is a function from the request to None, an `ApiError` or one of these."""

import math
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from simulator.errors import ApiError, Json
from simulator.replies import cut_to, output_tokens, text_block
from simulator.request import Request


@dataclass(frozen=True, slots=True)
class Unprocessed:
    """A line that was never run. In real time, where there is no such thing, it is a 529."""

    type: str


@dataclass(frozen=True, slots=True)
class Corrupted:
    """A reply that succeeds and is billed, with its blocks rewritten."""

    rewrite: Callable[[list[Json]], list[Json]]
    stop_reason: str = "end_turn"


Outcome = ApiError | Unprocessed | Corrupted
ItemFault = Callable[[Request], Outcome | None]


def cut_off(share: float = 0.5, stop_reason: str = "max_tokens") -> Corrupted:
    return Corrupted(lambda blocks: cut_to(blocks, int(output_tokens(blocks) * share)), stop_reason)


EXPIRED = Unprocessed("expired")
CANCELED = Unprocessed("canceled")
REFUSAL = Corrupted(lambda blocks: [], "refusal")
SCHEMA_FAILED = cut_off(stop_reason="schema_enforcement_failed")
CUT_OFF = cut_off()
EMPTY = Corrupted(lambda blocks: [])
UNCITED = Corrupted(lambda blocks: [text_block("".join(block.get("text", "") for block in blocks))])
UNKNOWN_BLOCK = Corrupted(lambda blocks: [{"type": "block_of_the_future", "payload": {"a": 1}}, *blocks])


class Fail:
    """Gives `outcome` to a seeded `share` of the requests that `where` accepts, the first `times` that each is sent."""

    def __init__(
        self,
        outcome: Outcome,
        *,
        where: Callable[[Request], object] = lambda request: True,
        times: float = 1,
        share: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.failed: list[Request] = []
        self._outcome, self._where, self._times, self._share, self._seed = outcome, where, times, share, seed
        self._counts: Counter[str] = Counter()

    def __call__(self, request: Request) -> Outcome | None:
        work = request.work_fingerprint
        chosen = self._where(request) and random.Random(f"{self._seed}:{work}").random() < self._share
        if not chosen or self._counts[work] >= self._times:
            return None
        self._counts[work] += 1
        self.failed.append(request)
        return self._outcome


def refuse_with_model(model: str, *, where: Callable[[Request], object] = lambda request: True) -> Fail:
    """`model` refuses every request that `where` accepts, as often as it is sent. Other models answer."""
    return Fail(REFUSAL, where=lambda request: request.model == model and where(request), times=math.inf)
