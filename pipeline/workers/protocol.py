"""What local processes and a cluster have in common."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True, slots=True)
class WorkerFailure:
    kind: Literal["timeout", "memory", "crashed"]
    detail: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    seconds: float = 300  # for one item, or between two heartbeats
    # On Linux this limits allocated memory, of which OCR uses only a part. Elsewhere it limits resident memory.
    memory_bytes: int = 4 * 2**30


class Workers(Protocol):
    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | WorkerFailure]]:
        """Each item with its result, in any order.

        `items` is consumed in the calling thread, a few ahead of the results. `function` is a module-level
        callable or a partial of one, and may be run twice on an item. An exception in it is a `crashed` failure.
        """

    def close(self) -> None: ...
