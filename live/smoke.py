"""The few cents' test: every `send_as` form, and claims that the check must tell apart."""

from collections.abc import Iterator, Sequence

from live.forms import FormJob
from live.pairs import Pair, PairsCheck
from pipeline.publish.reasons import describe_attempts

PLANTED = (
    Pair(
        "Case records are deleted 30 days after closure.",
        "We delete a case's records 30 days after it closes.",
        "supported",
    ),
    Pair(
        "A penetration test has been completed.", "Our first penetration test is booked for next June.", "contradicted"
    ),
    Pair("The new system cut costs by 40%.", "The new system raised throughput by 40%.", "unsupported"),
)


def smoke_lines(forms: Sequence[FormJob], planted: PairsCheck) -> tuple[list[str], bool]:
    """What to print, and whether everything passed."""
    results = {form.send_as: form.faults() for form in forms}
    misjudged = list(_misjudged(planted))
    faults = [
        *[
            f"{send_as}, {part}: {fault}."
            for send_as, parts in results.items()
            for part, found in parts.items()
            for fault in found or ()
        ],
        *[f"planted claims: {fault}." for fault in misjudged],
    ]
    lines = [
        _row("send_as", list(results[forms[0].send_as])),
        *[_row(send_as, [_mark(found) for found in parts.values()]) for send_as, parts in results.items()],
        "",
        f"The check passes a true claim and stops two false ones: {_mark(misjudged)}",
    ]
    return [*lines, *[f"- {fault}" for fault in faults]], not faults


def _misjudged(planted: PairsCheck) -> Iterator[str]:
    for pair, judgement in zip(planted.pairs, planted.judgements(), strict=True):
        if judgement.verdict is None:
            yield f'no verdict on "{pair.claim}" {describe_attempts(judgement.failed_attempts)}'
        elif (judgement.verdict.verdict == "supported") != (pair.label == "supported"):
            yield f'"{pair.claim}" is {pair.label}, and the check said {judgement.verdict.verdict}'


def _mark(faults: list[str] | None) -> str:
    return "not reached" if faults is None else "FAILED" if faults else "ok"


def _row(first: str, cells: Sequence[str]) -> str:
    return (f"{first:16}" + "".join(f"{cell:13}" for cell in cells)).rstrip()
