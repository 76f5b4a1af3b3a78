"""Three-valued logic, in which None is unknown."""

from collections.abc import Iterable


def evaluate_all(results: Iterable[bool | None]) -> bool | None:
    distinct = set(results)
    return False if False in distinct else None if None in distinct else True


def evaluate_any(results: Iterable[bool | None]) -> bool | None:
    distinct = set(results)
    return True if True in distinct else None if None in distinct else False


def negate_result(result: bool | None) -> bool | None:
    return None if result is None else not result


def get_unanimous_result(results: Iterable[bool]) -> bool | None:
    distinct = set(results)
    return distinct.pop() if len(distinct) == 1 else None
