"""Currency, month and region names from the Unicode CLDR. Babel is imported only when a table is first needed."""

from collections import defaultdict
from functools import cache

CURRENCY_SYMBOL = r"[$¢£¥֏؋৳฿៛\u20a0-\u20c0]"

# Languages whose dates are written as day, month name, year.
_MONTH_LOCALES = "bg ca cs da de el es et fi fr hr hu id it lt lv nb nl pl pt ro ru sk sl sv tr uk"
# ISO 4217 codes that are also English words beside a number: "all 5 sites", "2 pen tests".
_AMBIGUOUS_CODES = frozenset({"ALL", "CUP", "PEN", "TOP"})
# "$" and "¥" each stand for several currencies, so they are kept as the unit.
_COMMON_CURRENCIES = {"$": "$", "dollar": "$", "dollars": "$", "¥": "¥", "€": "EUR", "£": "GBP", "usd": "USD"}
_CURRENCY_ALIASES = {"us$": "USD", "c$": "CAD", "au$": "AUD", "s$": "SGD", "rmb": "CNY", "pounds sterling": "GBP"}
_CURRENCY_ALIASES |= {"u.s. dollar": "USD", "u.s. dollars": "USD", "united states dollars": "USD"}


def get_currency_code(folded_name: str) -> str | None:
    """Returns the ISO 4217 code for a lower-case code, symbol or English name."""
    return _COMMON_CURRENCIES.get(folded_name) or _load_currencies().get(folded_name)


def get_month_number(folded_name: str) -> int | None:
    """Returns 1 to 12 for a month name or abbreviation, or None if it is unknown or differs between languages."""
    return _load_months().get(folded_name)


@cache
def get_region_names() -> frozenset[str]:
    """Returns the lower-case English names of regions that contain several countries, such as "north america"."""
    from babel import Locale

    territories = {str(code): name for code, name in Locale("en").territories.items()}
    return frozenset(name.casefold() for code, name in territories.items() if code.isdecimal() or code in ("EU", "EZ"))


def get_territory_code(folded_name: str) -> str | None:
    """Returns the code of a country or region, for its lower-case code or English name."""
    return _load_territories().get(folded_name.removeprefix("the ").replace(".", ""))


@cache
def _load_territories() -> dict[str, str]:
    from babel import Locale

    territories = {str(code): name for code, name in Locale("en").territories.items()}
    codes = {name.casefold(): code for code in territories for name in (code, territories[code].replace(".", ""))}
    return codes | {"uk": "GB", "usa": "US"}


@cache
def _load_currencies() -> dict[str, str]:
    from babel import Locale
    from babel.core import get_global
    from babel.numbers import get_currency_name

    locale = Locale("en")
    currencies: dict[str, str] = {}
    # A currency that is still legal tender is entered last, so that it wins a name shared with its predecessor.
    periods = [period for history in get_global("territory_currencies").values() for period in history]
    for code, _, end_date, is_tender in sorted(periods, key=lambda period: period[2] is None):
        if is_tender and (end_date is None or end_date[0] >= 2020):
            names = [get_currency_name(code, count, locale) for count in (1, 2)]
            if code not in _AMBIGUOUS_CODES:
                names += [code, locale.currency_symbols.get(code, code)]
            currencies |= {name.casefold(): code for name in names}
    return currencies | _CURRENCY_ALIASES


@cache
def _load_months() -> dict[str, int]:
    from babel import Locale

    numbers = defaultdict(set)
    for language in _MONTH_LOCALES.split():
        months = Locale(language).months
        for context, width in (("format", "wide"), ("format", "abbreviated"), ("stand-alone", "wide")):
            for number, name in months[context][width].items():
                numbers[name.casefold().removeprefix("de ").removeprefix("d’").rstrip(".")].add(number)
    return {name: candidates.pop() for name, candidates in numbers.items() if len(candidates) == 1}
