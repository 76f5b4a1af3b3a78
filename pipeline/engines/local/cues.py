"""The small English words that turn a sentence round, which a few examples are too few to teach."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_NOT = r"(?:not?(?! (?:later|more|less|fewer) than)|never|none|neither|nor|cannot|nothing|nobody|\w+n['’]t)"
_PATTERNS = {
    "a denial": rf"{_NOT}|stopped|ceased|discontinued|lapsed|expired",
    # "Nobody is hired without a check" is worded like a no, and means yes.
    "a double denial": (
        rf"{_NOT}\b[^.;,]{{0,100}}\b"
        r"(?:without|unless|until|except\w*|exempt\w*|optional|un(?!der|i)\w{3,}ed|skip\w*|fail\w*|waive\w*)"
    ),
    "a plan": (
        r"plan(?:ned|ning)|plans? (?:to|is|for)|scheduled|intends?|intention|roadmap|upcoming|forthcoming|to-do"
        r"|(?:aims?|hopes?|expects?|expected|going|due|about) to|yet|soon|under ?way|in progress|roll(?:ing|ed) out"
        r"|rollout|pilot(?:ed|ing)?|booked|postponed|deferred|considering|evaluating|working (?:on|towards?)"
        r"|(?:next|later this|coming) (?:year|quarter|month|spring|summer|autumn|fall|winter)"
    ),
    "the future": r"will|\w+['’]ll|would",
    "a limit": (
        r"only|except|exception of|exempt(?:ed)?|but|while|whereas|although|however|most|some|partly|partially"
        r"|limited to|optional|encouraged?|recommend(?:ed)?|add-on|on request"
    ),
    "a whole": r"all|every|each|always|everything|everyone|mandatory|required?|requires|must|enforced",
}
NAMES = tuple(_PATTERNS)
PLAN = NAMES.index("a plan")
TURNING = np.array([name != "a whole" for name in NAMES])
TURNING_BACK = np.array([name == "a double denial" for name in NAMES])  # of what would be a no
ALWAYS_WARNS = np.array([name in ("a denial", "a double denial", "a plan") for name in NAMES])
_COMPILED = [re.compile(rf"\b(?:{pattern})\b") for pattern in _PATTERNS.values()]


def find_cues(texts: Sequence[str]) -> NDArray[np.bool_]:
    """A row for each text, and a column for each of NAMES."""
    return np.array([[bool(cue.search(text)) for cue in _COMPILED] for text in map(str.lower, texts)])
