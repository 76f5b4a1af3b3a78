"""Recognises the answers that are allowed for every question, however they are worded."""

from pipeline.domain.questions import CONFLICTING, NOT_APPLICABLE, NOT_STATED, UNCLEAR
from pipeline.domain.values.numbers import without_references
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.remarks import reports_only_silence, reports_unread_text

_SOURCE = (
    r"(?:(?:any of|either of) )?(?:(?:the|this|these|any|either) )?"
    r"(?:(?:provided|given|supplied|available|attached|source) )?"
    r"(?:document(?:ation)?|source|text|contract|agreement|passage|excerpt|material|file|policy|policies|nda)s?"
    r"(?: (?:provided|given|supplied))?"
)
_IN_SOURCE = rf"(?: anywhere)? (?:in|by|from|within) {_SOURCE}"
_PLAINLY = r"(?:(?:explicitly|expressly|specifically|directly) )?"
_SAID = r"(?:stated|mentioned|specified|addressed|found|indicated)"
_GIVEN = rf"(?:{_SAID}|given|provided|available|discussed|described|covered|included|defined|disclosed|present)"
_ABOUT = r" (?:on|about|regarding)"
_WORDS = r"[^,;:.()—–]{1,200}"
_TOPIC = rf"(?P<topic> {_WORDS})?"

_SPECIALS = {
    NOT_STATED: (
        rf"(?:(?:it|this|that|(?:the |this )?(?:information|answer)) (?:is )?)?"
        rf"not[ _-]?{_PLAINLY}(?:{_GIVEN}{_IN_SOURCE}|{_SAID}(?: anywhere| explicitly)?)"
        rf"|(?:unstated|unspecified|none (?:is |are )?{_SAID}|nothing (?:is )?(?:{_SAID}|said))(?:{_IN_SOURCE})?"
        rf"|no (?:relevant )?information(?:{_ABOUT}(?: \w+){{1,2}}|{_ABOUT} {_WORDS}{_IN_SOURCE}"
        rf"|(?:{_ABOUT} {_WORDS})? (?:is |was )?(?:{_SAID}|given|provided|available))?(?:{_IN_SOURCE})?"
        rf"|(?:(?:there is )?no (?:mention(?: is made| found)?(?= of | in |\W*$|[,;:.]| [(—–-]))"
        rf"|{_SOURCE} (?:(?:is|are) silent"
        rf"|(?:does|do)(?: not|n['’]t) {_PLAINLY}(?:say|state|mention|specify|address))){_TOPIC}"
    ),
    CONFLICTING: rf"(?:conflicting(?: (?:information|evidence|sources|statements|answers))?(?:{_IN_SOURCE})?"
    rf"|{_SOURCE} (?:conflict|disagree))(?:(?:,| between| on| about) .*)?",
    UNCLEAR: rf"(?:it is )?(?:unclear|not clear|cannot be determined)(?:{_IN_SOURCE})?(?:(?:,| whether| if) .*)?",
    NOT_APPLICABLE: r"not[ _-]applicable(?: here)?|n/a|n\.a|na$",
}
_EXPLANATION = (
    r"(?P<explanation>(?:[.;:] |,? ?[(\[—–]| --? |,? (?:as|since|because|but) |, (?:the|it|there|only|see) ).*)?"
)
_PATTERNS = {answer: lazy_pattern(rf"(?:{pattern}){_EXPLANATION}[.!]*") for answer, pattern in _SPECIALS.items()}
# A false "not found" is the costliest mistake, so "Not stated, but cases are kept 30 days" remains an answer.
_SAYS_MORE = lazy_pattern(
    r"\b(?:but|however|although|though|except|otherwise|instead|so|therefore)\b|^[^(]*\d"
    r"|\band (?:\w+ ){0,2}(?:is|are|continues|remains|lasts|runs|renews|applies)\b(?! not| silent)"
)
_IS_A_RULE = lazy_pattern(r"\b(?:shall|may|must|will|can|without|is (?:allowed|permitted|required))\b")
_SILENCE = lazy_pattern(
    rf"(?<!\bif )(?<!\bwhere )(?<!\bwhen )(?:\bnot|n['’]t) {_PLAINLY}(?:stated?|mention(?:ed)?|specif(?:y|ied))\b"
)
_UNCERTAINTY = lazy_pattern(rf"{_SOURCE} (?:conflict|disagree)|[(,;:—–-] ?(?:but )?(?:conflicting|unclear)\W*$")
_NO_ANSWER = lazy_pattern(
    r"(?:unknown|not known|uncertain|ambiguous|undetermined|indeterminate|redacted|(?:cannot|unable to) determine"
    rf"|(?:insufficient|not enough) (?:information|evidence))(?:{_IN_SOURCE})?{_EXPLANATION}[.!]*|\W+"
)
_REDACTION = lazy_pattern(r"\[ ?(?:[*•●][*•● ]*|redacted)\]")
_NO_VALUE = lazy_pattern(rf"not {_PLAINLY}{_GIVEN}\b")
_OF_THE_WORLD = lazy_pattern(rf"\b(?:(?:found|addressed|indicated)\b(?!{_IN_SOURCE})|covered|included)")
# An answer that says where or when the value will be given, or that stands for values that it does not name.
_PLACEHOLDER = lazy_pattern(
    r"^(?:as )?(?:see|refer|listed|published|available|set (?:out|forth)|specified|to be|per the)\b"
    r"|\b(?:tb[acd]|(?:up)?on request|(?:its|their|our) \w+)\b|https?:|www\.|\.\w{2,3}/"
    r"|\b(?:(?:annex|appendix|schedule|exhibit)(?: \w{1,3})?|order form|statement of work|choice|discretion"
    r"|third[- ]part(?:y|ies)|state of \w+ation|(?:master|main) agreement)$|['’]s (?:\w+ )?(?:state|country)$"
    r"|^(?:blank|confidential|unclear|(?:affiliate|subsidiarie|subcontractor|partner|vendor)s|[\W_]+|x{2,}|yes)$"
)


def special_answer(folded: str) -> str | None:
    for answer, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(folded):
            if answer != NOT_STATED:
                return answer
            topic, explanation = match["topic"] or "", without_references(match["explanation"] or "")
            says_more = _SAYS_MORE.search(topic + explanation) or _IS_A_RULE.search(topic)
            return None if says_more or not reports_only_silence(explanation) else answer
    return None


def gives_no_answer(folded: str, *, typed: bool) -> bool:
    """ "Unknown" or "[***]"; and, where a typed value is expected, "Not stated, but a pilot is planned"."""
    if _NO_VALUE.match(folded):
        return typed or reports_unread_text(folded) or "redacted" in folded
    return bool(_NO_ANSWER.fullmatch(folded))


def is_bare_not_applicable(folded: str) -> bool:
    match = _PATTERNS[NOT_APPLICABLE].fullmatch(folded)
    return match is not None and not match["explanation"]


def is_redacted(folded: str) -> bool:
    return bool(_REDACTION.search(folded))


def admits_a_gap(folded: str) -> bool:
    """ "30 days (backups not specified)"."""
    return bool(_SILENCE.search(folded) or _UNCERTAINTY.search(folded)) or is_redacted(folded)


def is_placeholder(folded: str) -> bool:
    """True for "see Annex 3" or "to be agreed", which show neither that a value is present nor that it is absent."""
    return bool(_PLACEHOLDER.search(folded))


def may_report_a_fact(silence: str) -> bool:
    """ "None found" can be what an audit reports, and "not addressed" the state of a defect."""
    return bool(_OF_THE_WORLD.search(silence.casefold()))
