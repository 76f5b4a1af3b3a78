"""How the check's verdicts compare with the labels."""

from collections import Counter
from collections.abc import Collection, Sequence

from pipeline.engines.claude.prompts import VERDICTS
from pipeline.evaluation.intervals import CONFIDENCE, Stratum, clopper_pearson, stratified_interval

NO_VERDICT = "no verdict"
_PASSED, _NOT_PASSED = VERDICTS[:1], VERDICTS[1:]
_KEPT, _RETRACTED = VERDICTS[:2], VERDICTS[2:]
_BOUNDLESS = 10**12  # two classes of one size weigh the same, and neither is used up by a sample

Confusion = Counter[tuple[str, str]]  # by label and verdict


def score_lines(confusion: Confusion) -> list[str]:
    def share(labels: Collection[str], verdicts: Collection[str]) -> tuple[int, int]:
        hits = sum(confusion[label, verdict] for label in labels for verdict in verdicts)
        return hits, sum(confusion[label, verdict] for label in labels for verdict in VERDICTS)

    rates = {
        "Balanced accuracy": _balanced([share(_PASSED, _PASSED), share(_NOT_PASSED, _NOT_PASSED)]),
        "Passes a supported claim": _rate(*share(_PASSED, _PASSED)),
        "Passes a claim that is not fully supported": _rate(*share(_NOT_PASSED, _PASSED)),
        "Passes an unsupported or contradicted claim": _rate(*share(_RETRACTED, _PASSED)),
        "Keeps one of those, as supported or partial": _rate(*share(_RETRACTED, _KEPT)),
    }
    columns = (*VERDICTS, NO_VERDICT)
    return [
        f"{'':45}share  {CONFIDENCE:.0%} interval",
        *[f"{name:44}{rate}" for name, rate in rates.items()],
        "",
        "label \\ verdict" + "".join(f"{verdict:>14}" for verdict in columns),
        *[f"{label:15}" + "".join(f"{confusion[label, verdict]:14,}" for verdict in columns) for label in VERDICTS],
    ]


def _rate(hits: int, trials: int) -> str:
    if not trials:
        return "     -  no such pair has a verdict"
    return f"{_with_limits(hits / trials, clopper_pearson(hits, trials)):25}{hits:,} of {trials:,}"


def _balanced(classes: Sequence[tuple[int, int]]) -> str:
    if not all(trials for _, trials in classes):
        return "     -  needs both supported and other pairs"
    limits = stratified_interval([Stratum(_BOUNDLESS, trials, hits) for hits, trials in classes])
    return _with_limits(sum(hits / trials for hits, trials in classes) / len(classes), limits)


def _with_limits(share: float, limits: tuple[float, float]) -> str:
    return f"{share:6.1%}  {limits[0]:.1%} to {limits[1]:.1%}"
