"""Read access to the tables of a publication."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol


class PublishedTable(Protocol):
    """Rows are in subject order, and are read in batches, so that memory does not grow with the table."""

    def iterate_rows(self, columns: Sequence[str]) -> Iterator[Any]: ...

    def group_rows(self, key: str, values: Iterable[str], columns: Sequence[str] = ()) -> dict[str, list[Any]]:
        """Return the rows whose column `key` is in `values`, by that column. Without `columns`, they have all."""
        ...


type TableOpener = Callable[[str], PublishedTable]  # takes the table's name
