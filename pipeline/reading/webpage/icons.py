"""Writes the icons in table cells as text, since in a feature table an icon is the whole answer."""

import re

from pipeline.reading.inline import UNCERTAIN, resolve_markers
from pipeline.reading.webpage.cascade import Element

_MARK_NAMES = {
    "✗": re.compile(r"\b(?:cross|times|xmark|close|cancel|x|no)\b"),
    "✓": re.compile(r"\b(?:check|checkmark|tick|done|yes)\b"),
}
_ICONS = ".//img | .//svg | .//i[@class] | .//span[contains(@class, 'icon')]"
_ICON_NAMES = "descendant-or-self::*/@*[contains('class src href xlink:href data-icon', name())]"


def write_icon_texts(root: Element) -> None:
    for cell in root.iter("td"):
        if any(map(str.isalnum, cell.text_content())):
            continue
        if labeled_icons := cell.xpath(".//*[@alt or @aria-label][not(*[@alt or @aria-label])]"):
            for icon in labeled_icons:
                icon.text = f" {icon.get('alt') or icon.get('aria-label', '')} "
        if resolve_markers(cell.text_content()).strip() or not (icons := cell.xpath(_ICONS)):
            continue
        names = " ".join(name for name in icons[0].xpath(_ICON_NAMES) if not name.startswith("data:"))
        marks = [mark for mark, pattern in _MARK_NAMES.items() if pattern.search(names.lower().replace("_", " "))]
        if len(marks) == 1:
            icons[0].text = marks[0]
        elif cell.getprevious() is not None and cell.xpath("ancestor::table[1]//th"):  # a layout table has spacers
            icons[0].text = f"[icon]{UNCERTAIN}"
