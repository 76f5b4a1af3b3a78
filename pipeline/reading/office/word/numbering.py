"""Computes the automatic number of each paragraph (ECMA-376 part 1, 17.9)."""

import re
from collections import defaultdict

from pipeline.reading.numbering import format_list_number
from pipeline.reading.office.package import Element, get_attribute, is_on
from pipeline.reading.office.word.styles import Styles, get_integer
from pipeline.reading.symbols import format_bullet

_NUMBER_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_NUMBER_STYLES |= {"ordinal": "1st", "cardinalText": "One", "ordinalText": "First"}
_LEVEL_COUNT = 9


class Numbering:
    """Call `compute_label` once for each displayed paragraph, in document order."""

    def __init__(self, root: Element | None, styles: Styles) -> None:
        self._styles = styles
        children = [] if root is None else [root.findall("{*}abstractNum"), root.findall("{*}num")]
        definitions, instances = children or ([], [])
        self._definitions = {get_attribute(element, "abstractNumId"): element for element in definitions}
        self._instances = {get_attribute(element, "numId"): element for element in instances}
        self._counters: dict[str, dict[int, int]] = defaultdict(dict)  # instances of one definition share these
        self._used_levels: set[tuple[str, int]] = set()
        self._level_cache: dict[str, tuple[str, dict[int, Element], dict[int, int]]] = {}

    def compute_label(self, paragraph: Element) -> str | None:
        """Return None for a paragraph with no number, or with a decorative bullet."""
        properties = self._styles.resolve_paragraph(paragraph, "{*}pPr/{*}numPr")
        instance_id = get_attribute(properties.get("numId"), "val")
        if instance_id not in self._instances:
            return None
        definition_id, levels, start_overrides = self._resolve_levels(instance_id)
        index = self._find_level_index(paragraph, levels, get_integer(properties.get("ilvl")))
        if index not in levels:
            return None
        starts = {number: get_integer(level.find("{*}start")) for number, level in levels.items()} | start_overrides
        counters = self._counters[definition_id]
        for number in range(index + 1):
            if number in start_overrides and (instance_id, number) not in self._used_levels:
                counters.pop(number, None)
            self._used_levels.add((instance_id, number))
            if number not in counters:
                counters[number] = starts.get(number, 1)
            elif number == index:
                counters[number] += 1
        for number in range(index + 1, _LEVEL_COUNT):
            if number in levels and index < get_integer(levels[number].find("{*}lvlRestart"), number):
                counters.pop(number, None)
        return _format_label(levels, index, starts | counters)

    def _find_level_index(self, paragraph: Element, levels: dict[int, Element], default: int) -> int:
        """A level may name the style that uses it, in place of the style naming the level."""
        if paragraph.find("{*}pPr/{*}numPr/{*}ilvl") is None:
            for style in self._styles.iterate_chain(self._styles.get_paragraph_style_id(paragraph)):
                for index, level in levels.items():
                    if get_attribute(level.find("{*}pStyle"), "val") == get_attribute(style, "styleId"):
                        return index
                if style.find("{*}pPr/{*}numPr/{*}ilvl") is not None:
                    break
        return default

    def _resolve_levels(self, instance_id: str) -> tuple[str, dict[int, Element], dict[int, int]]:
        """Return the definition's id, the levels with overrides applied, and the overridden start values."""
        if instance_id not in self._level_cache:
            instance = self._instances[instance_id]
            definition_id = get_attribute(instance.find("{*}abstractNumId"), "val")
            definition = self._definitions.get(definition_id)
            if definition is not None and (link := definition.find("{*}numStyleLink")) is not None:
                properties = self._styles.resolve_style(get_attribute(link, "val"), "{*}pPr/{*}numPr")
                if (linked := self._instances.get(get_attribute(properties.get("numId"), "val"))) is not None:
                    definition_id = get_attribute(linked.find("{*}abstractNumId"), "val")
                    definition = self._definitions.get(definition_id)
            elements = [*(() if definition is None else definition.iterfind("{*}lvl")), *instance.iterfind("*/{*}lvl")]
            levels = {get_integer(level, name="ilvl"): level for level in elements}
            start_overrides = {
                get_integer(start.getparent(), name="ilvl"): get_integer(start)
                for start in instance.iterfind("{*}lvlOverride/{*}startOverride")
            }
            self._level_cache[instance_id] = (definition_id, levels, start_overrides)
        return self._level_cache[instance_id]


def _format_label(levels: dict[int, Element], index: int, counters: dict[int, int]) -> str | None:
    level = levels[index]
    template = get_attribute(level.find("{*}lvlText"), "val")
    if _get_number_style(level) == "bullet":
        return format_bullet(template, get_attribute(level.find("{*}rPr/{*}rFonts"), "ascii"))

    def format_placeholder(match: re.Match[str]) -> str:
        number = int(match[1]) - 1
        style = _get_number_style(levels[number]) if number in levels else "1"
        if style in ("none", "bullet"):
            return ""
        is_forced_decimal = is_on(level.find("{*}isLgl")) and not style.isdecimal()
        return format_list_number(counters.get(number, 1), "1" if is_forced_decimal else style)

    label = re.sub(r"%([1-9])", format_placeholder, template)
    return "" if is_on(level.find("{*}rPr/{*}vanish")) else label


def _get_number_style(level: Element) -> str:
    number_format = level.find(".//{*}numFmt")
    name = get_attribute(number_format, "val", "decimal")
    if name == "custom":  # such as "001, 002, 003, ..."
        return get_attribute(number_format, "format").partition(",")[0]
    return name if name in ("none", "bullet") else _NUMBER_STYLES.get(name, "1")
