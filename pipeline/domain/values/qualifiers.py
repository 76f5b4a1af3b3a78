"""Grammars of the text that may surround a value without changing it. Any other text is a qualifier.

Every function takes folded text. The grammars are allow-lists. Where one admits an arbitrary noun phrase, it relies on
English needing a function word, an adverb or punctuation to attach a condition.
"""

from pipeline.domain.values.numbers import without_references
from pipeline.domain.values.patterns import lazy_pattern

_FUNCTION_WORDS = (
    "about above absent according across against albeit all along also although among amongst and any apart around as "
    "aside assuming at bar barring because below besides between beyond both but by can cannot certain could "
    "depending despite during each either else even ever except excepting excl excluded excludes excluding few for "
    "given however if in inside instead into just least less like many may maybe might minus more most much must "
    "neither never no non none nor not notwithstanding now often on once only or other others otherwise outside over "
    "pending perhaps plus provided providing rather save several should since so some sometimes still subject such "
    "than that then though through till under unless unlike until upon versus via vs was were when whenever where "
    "whereas wherever whether which while whilst will with within without would yet ausser keine nicht niet salvo "
    "sauf excepto"
)
_HEDGE_WORDS = (
    "abridged additional assumed blank conditional continued continues default dependent disputed draft efforts eg "
    "estimate estimated etc example examples exception exceptions excerpt exempt exempted expected expired former "
    "illegible implied includes incomplete indeterminable indicative inferred intended lacks lapsed misc missing "
    "multiple negotiable numerous obsolete omitted optional outdated partial planned possible proposed pursuing "
    "recommended redacted revoked roadmap sample scheduled seems silent superseded suspended target tbc tbd tentative "
    "think toward towards truncated typical unable unconfirmed underway undisclosed unenforced unknown unlisted "
    "unnamed unreadable unsigned unspecified unverified varies various waived withdrawn withheld"
)
_HEDGES = frozenset(_HEDGE_WORDS.split())
_QUALIFYING_WORDS = _HEDGES | frozenset(_FUNCTION_WORDS.split())
_NAME_CONNECTIVES = frozenset({"and", "for", "in", "on", "at", "by"})  # "Institute for Fiscal Studies"
_FREQUENCY = "hourly|daily|weekly|monthly|quarterly|yearly|annually"
_HEDGING_ADVERB = lazy_pattern(
    rf"(?!(?:{_FREQUENCY})$)\w+(?:ally|ably|ibly|ively|[st]ly|[ae]rily|[ktr]ely|inly|ly-\w+)"
)
_WORDS = lazy_pattern(r"[\w'’.&/§-]+(?: [\w'’.&/§-]+){0,11}")
_SENTENCE_BREAK = lazy_pattern(r"\w{5}\. |(?:^| )[-/]")
_CLAUSE = lazy_pattern(r"\b(?:is|are|was|were|has|have|in progress)\b")
_UNCERTAINTY_MARK = lazy_pattern(r"~~|[❌❓⚠]|(?:\?|\w[*†]|\.\.\.|…)$")

_DOCUMENT = r"(?:agreement|contract|policy|dpa|msa|nda|report|certificate|document|amendment|order form)"
_REFERENCE = rf"(?:(?:{_DOCUMENT},? )?§(?: of the {_DOCUMENT})?|(?:schedule|exhibit|annex|appendix) [a-z]\b)"
_CITATION = (
    rf"(?:(?:(?:see|per|under|in|as (?:stated|set out) in) )?{_REFERENCE}(?:(?:,| and) {_REFERENCE})*"
    rf"|(?:see|per|according to|as (?:stated|set out) in) the {_DOCUMENT})"
)
_TRAILING_CITATION = lazy_pattern(rf"(?: ?\({_CITATION}\)|(?:[,;.]| ?[—–-])? {_CITATION})?[.!]*$")

# Nouns and adjectives that name the quantity itself, before or after it.
_MEASURE = (
    r"(?:period|term|notice|total|fee|price|cost|rent|rate|cap|limit|amount|sum|value|retention|duration|deadline"
    r"|uptime|availability|interest|discount|liability|cover|coverage|insurance|warranty|renewal|window|charge|payment"
    r"|aggregate|initial|fixed|flat|annual|written|prior|advance|successive|grace|cure|late|base|service|royalty"
    rf"|commission|deposit|single|{_FREQUENCY})s?"
)
_AMOUNT_PREFIX = lazy_pattern(
    r"(?:(?:without (?:undue )?delay|promptly|as soon as \w+),? (?:and|but) (?:in any (?:event|case) )?)?"
    r"(?:(?P<subject>.+) (?:is|are|(?:shall|will|must) be) )?"
    r"(?:(?:deleted|erased|purged|destroyed|returned|retained|kept|stored|held|paid|payable|due|notified|reported"
    r"|capped|limited|set|fixed|valid|renewed|renews|expires|lasts) (?:to )?)?"
    rf"(?:(?:an?|the|for|of|at|in|on|upon|with|after|within|every|net|exactly|{_MEASURE}):? )*"
)
# The subject of "... is 30 days", where that figure is not the commitment itself.
_OTHER_FIGURE = lazy_pattern(
    r"\b(?:goal|aim|objective|average|mean|median|typical|usual|normal|old|previous|original"
    r"|earlier|future|requested|pilot|trial|free|deductible|excess)\b"
)
# These have the form of the event that a period runs from, but state a condition.
_CONDITIONAL_ANCHOR = lazy_pattern(
    r"\bto the extent\b|\bupon (?:\w+ )?(?:request|payment|purchase|approval|agreement)\b"
)
# "Deleted 30 days from live systems" limits the scope, where "30 days from closure" names an event.
_STORAGE_LOCATION = lazy_pattern(
    r"^(?:\w+ )?(?:live|primary|active|hot) |\b(?:production|system|storage|database|server|backup|application)s?$"
)
# Text that continues after the event: a second period, a participial clause, a second sentence or a predicate.
_AFTER_EVENT = lazy_pattern(
    r"\b(?:retention|statutory|backup cycle|from)\b|[a-z]{3}\. |/"
    r"|(?<!\bthe)(?<!\ba)(?<!\bof)(?<!['’]s)(?<!\bfirst) (?!becoming|being|billing|processing|report)\w{2,}ing \w"
    r"|\b(?:is|are) (?!(?:first )?(?:\w+ed|sent|made|given|due|paid|known|complete|found)$)"
)
# An amount of money may fall due at an event. Any other preposition on it states a condition: "before exclusions".
_PAYMENT_EVENT = lazy_pattern(
    r"\b(?:sign\w+|execution|delivery|invoice|completion|acceptance|(?:effective|start) date)$"
)
_AMOUNT_SUFFIX = lazy_pattern(
    rf"['’]?s?(?:,? (?:{_MEASURE}|each|thereafter|long|old|net|p\.a\.?|any one \w+|(?:cyber|general)(?= \w)"
    r"|\((?:(?:in (?:the )?)?aggregate|per (?:claim|occurrence))\)|(?:by|to) (?:either|the other) party"
    r"|(?:and )?in (?:the )?(?:aggregate|total|advance|arrears|writing)"
    r"|(?:per|an?|each|every) \w+|automatically|combined|\(?(?:one-(?:time|off)|once)\)?"
    rf"|(?:measured|calculated|billed|invoiced|paid|payable) (?:{_FREQUENCY})))*"
    r"(?: (?P<preposition>after|from|following|before|prior to|of|upon|on(?= sign)|per|to the"
    r"|post)[ -](?P<anchor>[^,]+?))?"
    r"(?P<inclusion>,? (?:including \w+|\(including \w+\))|(?:, | \()\w+ included\)?"
    r"|, under the general \w+ (?:right|clause))?"
)
# Phrases that contain a function word, but only identify the event or the party.
_END_EVENT = "(?:termination|expiry|expiration|cancellation)"
_ANCHOR_IDIOM = lazy_pattern(
    r"\b(?:by the|(?:request|notice|receipt|demand) (?:by|from)(?! (?:default|exception|agreement))"
    r"|the then(?= current)"
    rf"|either party|other party|is no longer|any change|^default$|delivery and acceptance"
    rf"|(?:date|day) (?:on which|that)|in writing|{_END_EVENT}(?: or |/){_END_EVENT})\b"
)
_DATE_PREFIX = lazy_pattern(
    r"(?:(?:under|per) §, )?(?:(?:it|the (?:agreement|contract|certificate|term|lease)) (?:is )?)?"
    r"(?:(?:effective|expires?|expiry|expiring|valid|ends?|starts?|begins?|commences?|dated?|signed|due|renews"
    r"|on|as of|from|until|through|the|this|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|le|den|el)"
    r"[,:.]? )*"
)
_LIST_REMARK = lazy_pattern(r"(?P<name>[^()]+?)(?: \((?P<remark>[^()]+)\))?")
_LEGAL_FORM = lazy_pattern(r", (?=(?:inc|ltd|llc|llp|l\.l\.c|l\.?p|n\.a|s\.a|plc|co|corp|gmbh|limited)\b)")
_OPEN_LIST = lazy_pattern(
    r"\b(?:etc|others|among(?:st)? other|and (?:more|other)|such as|for example|e\.g|not limited to|non-exhaustive"
    r"|not (?:exhaustive|complete|named|listed|disclosed)|(?:partial|incomplete) list|unnamed|undisclosed|unlisted"
    r"|et al|inter alia|usw|u\.a|(?:und|sowie) (?:weitere|andere)|(?:entre|et) autres|(?:entre|y) otros|full list)\b"
    r"|(?:等|など)(?:$|\|)|\b\d+ (?:more|further|other)\b"
    r"|(?:^|\|)(?:other|various|additional|further|including) |\.\.\.|…"
)


def strip_citation(folded: str) -> str:
    """Removes a trailing pointer to the source, such as "(see clause 2)"."""
    text = without_references(folded)
    match = _TRAILING_CITATION.search(text, max(0, len(text) - 200))
    return text[: match.start()] if match else text


def has_uncertainty_mark(folded: str) -> bool:
    """True for strike-through, a warning sign, or a final question mark, footnote mark or ellipsis."""
    return bool(_UNCERTAINTY_MARK.search(folded))


def is_comment(folded: str) -> bool:
    """True for a line that has a verb or a hedge, and so is not a name: "annex b is illegible", "partial"."""
    return bool(_CLAUSE.search(folded)) or not _HEDGES.isdisjoint(folded.strip("().").split())


def is_noun_phrase(folded: str, allowed_words: frozenset[str] = frozenset()) -> bool:
    """True for a short phrase with no clause punctuation, and no qualifying word beyond `allowed_words`."""
    if not _WORDS.fullmatch(folded) or _SENTENCE_BREAK.search(folded):
        return False
    return not any(
        word not in allowed_words
        and (word in _QUALIFYING_WORDS or word.endswith(("n't", "n’t")) or _HEDGING_ADVERB.fullmatch(word))
        for word in (word.rstrip(".") for word in folded.split())
    )


def is_plain_name(folded: str) -> bool:
    """True for a name with at most a short label: "Acme, Inc. (hosting)", but not "Acme, except for backups"."""
    match = _LIST_REMARK.fullmatch(_LEGAL_FORM.sub(" ", strip_citation(folded)))
    if not match or _CLAUSE.search(folded):
        return False
    # "Fastly" is a name, not an adverb.
    is_single_word = match["name"].isalpha() and (match["name"] == "none" or match["name"] not in _QUALIFYING_WORDS)
    if not is_single_word and not is_noun_phrase(match["name"], _NAME_CONNECTIVES):
        return False
    return not match["remark"] or (match["remark"].count(" ") < 3 and is_noun_phrase(match["remark"]))


def is_open_list(folded: str) -> bool:
    """True if a list says that it has further items."""
    return bool(_OPEN_LIST.search(folded))


def is_amount_prefix(prefix: str) -> bool:
    """True if the amount after `prefix` is the value of the answer: "deleted within ", but not "libor + "."""
    match = _AMOUNT_PREFIX.fullmatch(prefix) if len(prefix) < 200 else None
    if match is None or not (subject := match["subject"]):
        return match is not None
    return is_noun_phrase(subject) and not _OTHER_FIGURE.search(subject)


def is_amount_suffix(suffix: str, *, is_period: bool) -> bool:
    """True if `suffix` only names the amount or, if it `is_period`, the event that it runs from: " after closure"."""
    match = _AMOUNT_SUFFIX.fullmatch(strip_citation(suffix)) if len(suffix) < 200 else None
    if match is None or is_comment((match["inclusion"] or "").strip(", ")):
        return False
    if not (anchor := match["anchor"]):
        return True
    phrase = _ANCHOR_IDIOM.sub("x", anchor)
    if _CONDITIONAL_ANCHOR.search(suffix) or _AFTER_EVENT.search(phrase) or not is_noun_phrase(phrase):
        return False
    if match["preposition"] in ("per", "to the"):
        return True
    if is_period:
        return not (match["preposition"] == "from" and _STORAGE_LOCATION.search(anchor))
    return match["preposition"] == "of" or bool(_PAYMENT_EVENT.search(anchor))


def is_date_prefix(prefix: str) -> bool:
    return len(prefix) < 200 and bool(_DATE_PREFIX.fullmatch(prefix))
