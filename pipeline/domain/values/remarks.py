"""Classifies the sentences that a reply has outside its format. One that is not recognised qualifies the answer."""

from pipeline.domain.values.numbers import fold, without_references
from pipeline.domain.values.patterns import lazy_pattern
from pipeline.domain.values.qualifiers import is_noun_phrase, strip_citation

_SENTENCE_BREAK = lazy_pattern(r"(?<=[.!?;])\s+(?=\D)|\n")
_CAVEAT = lazy_pattern(
    r"\b(?:not|never|cannot|unable|except\w*|exclud\w+|unless|but|however|partial\w*|partly|infer\w+|assum\w+|uncertain"
    r"|unclear|unverified|confidence|caveats?|draft|unsigned|superseded|expired|illegible|unreadable|truncated"
    r"|tentative|provisional|planned|pending|likely|probabl[ey]|implied"
    r"|incomplete|blank|missing|only(?! (?:on |from )?the (?:\w+ )?(?:source|document|text)))\b(?! stated)|n['’]t\b"
)
# A greeting, an announcement of the answers, or an offer of help.
_BOILERPLATE = lazy_pattern(
    r"\W*(?:(?:sure|certainly|ok(?:ay)?|of course|understood|done|thanks?(?: you)?)\W*)?"
    r"(?:$|(?:here(?:['’]s| is| are)|below|the following|based (?:\w+ )?on|(?:after|having) (?:review|read)\w*"
    r"|(?:please )?let me|feel free|(?:i )?hope|happy to|if you (?:need|have|want|would)|would you like"
    r"|i(?:['’]ve|['’]ll| have| will)? (?:\w+ly )?(?:review|read|check|use|answer|analy[sz]|examin|look|go|went)\w*"
    r"|(?:(?:all|the|these|my) )?(?:answers|findings|results)(?: (?:are|is))? (?:follow|below|based|drawn|taken|come)"
    r"|end of)\b|(?:answers?|findings|results|evidence)\W*$)"
)
_REPORTING_VERB = (
    r"(?:address|mention|state|say|said|specif|discuss|cover|refer|describ|identif|indicat|give|name|list|defin|contain"
    r"|includ|provid|set|speak|deal|touch|appear|answer|f(?:i|ou)nd)"
)
_SILENCE = lazy_pattern(
    rf"\b(?:silent|(?:not|never) (?:\w+ ){{0,2}}{_REPORTING_VERB}|nothing|nowhere"
    rf"|no (?:\w+ ){{0,2}}(?:mention|information|reference|clause|provision|passage|statement|evidence|detail)"
    rf"|(?:no|none|neither) (?:[\w'’-]+ ){{0,8}}{_REPORTING_VERB}|{_REPORTING_VERB}\w* (?:no|neither)\b)"
    rf"|n['’]t (?:\w+ )?{_REPORTING_VERB}|^no(?: [a-z-]+){{1,3}}$"
)
# A second clause, which may state what the first one denies.
_CONTRAST = lazy_pattern(
    r"\b(?:however|but|(?:al)?though|except|that said|instead|so|therefore|yet)\b"
    r"|\b(?:says|states|gives|sets) (?!no)[^,]* and (?:does|do)|, \w+ (?:is|are) (?!not|silent)"
)
_UNREAD_TEXT = lazy_pattern(
    r"\b(?:(?:could not|cannot|can['’]t|unable to|failed to|too \w+ to) (?:be )?(?:read\b|open|load)\w*"
    r"|i (?:\w+ ){1,3}(?:access|see)"
    r"|illegible|unreadable|garbled|truncated|cut off|(?:is|are|was|were) (?:redacted|corrupt\w*)|no (?:readable )?text"
    r"|(?:is|are|be|appears?|seems?) (?:blank|empty|incomplete)"
    r"|no (?:documents?|sources?|files?) (?:is|are|was|were) (?:attached|provided|supplied)"
    r"|(?:pages?|annex\w*|appendi\w+|schedules?|exhibits?|attachments?)\b[^.]{0,40}"
    r"\b(?:missing|(?:is|are|was|were) not (?:attached|included|provided|supplied)"
    r"|(?<!do )not (?:attached|included)))\b"
)
_ALL_ANSWERS = lazy_pattern(
    r"\b(?:(?:all|these|my|the) (?:\w+ )?answers|(?:every|each) answer|(?:all|none) of the above|everything above"
    r"|(?:document|source|agreement|contract|policy) (?:\w+ ){0,3}(?:draft|unsigned|expired|superseded))\b"
)
# "does not cover backups" may limit an answer, where "does not cover the other questions" reports silence.
_SCOPE_VERB = lazy_pattern(r"\b(?:cover|includ|provid|contain)(?!.*\b(?:questions?|topics?|items|points|these|rest)\b)")
_LEAD_IN = lazy_pattern(r"(?:says?|states?|provides?|reads?|follows)(?: that)?$|^(?:according to|in §)")
_TAG = lazy_pattern(r"</?[\w-]+>")


def has_caveat(text: str) -> bool:
    """True if `text` has a word that limits an answer or casts doubt on it."""
    return bool(_CAVEAT.search(fold(text)))


def is_boilerplate(sentence: str) -> bool:
    """True for "Here are the answers." or "Let me know if you need more.", which say nothing of the sources."""
    return bool(_BOILERPLATE.match(fold(sentence))) and not has_caveat(sentence) and not reports_unread_text(sentence)


def is_label(text: str) -> bool:
    """True for "Evidence", "<evidence>" or "The policy says:", but not for "Inferred" or "For one plan only:"."""
    name = without_references(fold(_TAG.sub("", text))).strip("#*_ ")
    if name.endswith(":") and _LEAD_IN.search(name[:-1]):
        return not has_caveat(name)
    is_title = name.endswith(":") or text.startswith("#") or (" " not in name and not name.endswith((".", "!")))
    return not name or (is_title and name.isascii() and is_noun_phrase(name.rstrip(":")))


def reports_only_silence(remark: str) -> bool:
    """True if each sentence of `remark` says that the sources give no answer, points to a clause, or is boilerplate."""
    sentences = [sentence.strip(" ,;:.()[]—–-") for sentence in _SENTENCE_BREAK.split(remark.casefold())]
    return not reports_unread_text(remark) and all(
        is_boilerplate(sentence)
        or not strip_citation(f" {sentence}")
        or (_SILENCE.search(sentence) and not _CONTRAST.search(sentence))
        for sentence in sentences
    )


def may_limit_answers(remark: str) -> bool:
    """False only if `remark`, which is outside every section, cannot concern a question that has an answer."""
    return not reports_only_silence(remark) or bool(_SCOPE_VERB.search(fold(remark)))


def reports_unread_text(text: str) -> bool:
    """True if `text` says that part of the sources is illegible, redacted or absent."""
    return bool(_UNREAD_TEXT.search(text.casefold()))


def applies_to_all_answers(remark: str) -> bool:
    return bool(_ALL_ANSWERS.search(fold(remark)))
