"""Whether two names that are spelled differently may denote the same thing."""

import unicodedata
from functools import lru_cache

from pipeline.domain.values.cldr import get_region_names, get_territory_code
from pipeline.domain.values.equality import plain_form
from pipeline.domain.values.numbers import fold
from pipeline.domain.values.patterns import lazy_pattern

_MIN_STEM_SOURCE_LENGTH = 5  # a shorter word is part of too many unrelated ones
_LAST_LATIN_CODE_POINT = 0x24F
_MAX_ABBREVIATION_LENGTH = 5
_TRAILING_COUNTRY = lazy_pattern(r"(?P<name>.+?)(?:, | \()(?P<country>[^,()]+)\)?")
_LAW_OF = lazy_pattern(r"^(?:laws? of (?:the )?)?(?:(?:state|commonwealth) of )?|(?<=\w) (?:state )?laws?$")
_NAME_SUFFIX = lazy_pattern(r"(?: (?:com|inc|ltd|llc|plc|corp|corporation|co|gmbh|limited|group))+$")
_REGION = lazy_pattern(r"global(?:ly)?|worldwide|international|overseas|apac|emea|latam|asia pacific|rest of .+")
_ACRONYM_STOP_WORDS = frozenset({"of", "and", "the", "for", "s"})


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Returns the plain form without "the laws of the State of", which does not change the jurisdiction."""
    return _LAW_OF.sub("", plain_form(name))


def strip_country(answer: str, target: str) -> str:
    """Returns "Ontario" for "Ontario, Canada", unless a country is on both sides or `target` is one."""
    match = _TRAILING_COUNTRY.fullmatch(answer)
    if not match or get_territory_code(fold(target)) or get_territory_code(fold(match["name"])):
        return answer
    is_state_code = len(match["country"]) == 2 and match["country"] not in ("US", "UK")  # "Wilmington, DE"
    return match["name"] if get_territory_code(fold(match["country"])) and not is_state_code else answer


def contains_stem(actual: str, expected: str) -> bool:
    """True if the plain form `actual` has a compound or a derivative of `expected`: "sublease", "chinese"."""
    stem = expected.replace(" ", "")
    if len(stem) < _MIN_STEM_SOURCE_LENGTH or not stem.isalpha():
        return False
    return stem in actual.replace(" ", "") or (" " not in expected and f" {stem[:-1]}" in f" {actual}")


@lru_cache(maxsize=4096)
def may_be_alias(answer: str, target: str) -> bool:
    """True for an acronym of either name, another name of the same country, or a difference in accents or script."""
    actual, expected = _remove_accents(normalize_name(answer)), _remove_accents(normalize_name(target))
    if f" {expected} " in f" {actual} " or _get_non_latin_scripts(actual) - _get_non_latin_scripts(expected):
        return True
    if _has_acronym(actual, expected) or _has_acronym(expected, actual):
        return True
    code = get_territory_code(fold(target))
    return code is not None and code == get_territory_code(fold(answer))


@lru_cache(maxsize=4096)
def may_include_name(answer: str, target: str) -> bool:
    """True if `answer` is less specific than `target`: "Alibaba" or "Ali." for "Alibaba Cloud", "Asia" for "China"."""
    actual, expected = _NAME_SUFFIX.sub("", normalize_name(answer.partition(" (")[0])), normalize_name(target)
    if not actual or f" {actual} " in f" {expected} ":
        return bool(actual)
    if len(actual) <= _MAX_ABBREVIATION_LENGTH and expected.startswith(actual):
        return True
    is_region = bool(_REGION.fullmatch(actual)) or (actual != "european union" and actual in get_region_names())
    return is_region and get_territory_code(fold(target)) is not None


def _has_acronym(text: str, name: str) -> bool:
    """True if `text` starts with the initials of the leading words of `name`: "aws" for "amazon web services inc"."""
    words = [word for word in name.split() if word not in _ACRONYM_STOP_WORDS]
    initials = "".join(word[0] for word in words)
    first_word = text.partition(" ")[0]
    return first_word.isalpha() and len(first_word) > 1 and initials.startswith(first_word)


def _remove_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


def _get_non_latin_scripts(text: str) -> set[str]:
    return {
        unicodedata.name(char, "").partition(" ")[0]
        for char in text
        if ord(char) > _LAST_LATIN_CODE_POINT and char.isalpha()
    }
