"""Recognizes the markup with which mail clients delimit an earlier message."""

import re

from pipeline.reading.webpage.cascade import Element

IS_QUOTED, STARTS_HISTORY = "IsQuoted", "StartsHistory"  # attributes, for block extraction

_QUOTE_NAME = re.compile(r"quot|cite|reply", re.IGNORECASE)
_QUOTE_CONTAINER_NAME = re.compile(r"yahoo_quoted|OLK_SRC_BODY_SECTION")
_LEFT_BORDER = re.compile(r"border-left:\s*(?!none|0)", re.IGNORECASE)
_OUTLOOK_HEADER_BORDER = re.compile(r"border-top:\s*solid #(?:E1E1E1|B5C4DF) 1\.0pt", re.IGNORECASE)


def label_quotations(root: Element, *, is_mail: bool) -> None:
    for element in root.iter("blockquote", "div", "span"):
        names, style = f"{element.get('id', '')} {element.get('class', '')}", element.get("style", "")
        is_outlook_header = is_mail and _OUTLOOK_HEADER_BORDER.search(style) and element.find(".//b") is not None
        if "divRplyFwdMsg" in names or is_outlook_header:
            element.set(STARTS_HISTORY, "")
        # Without a name or a border, a blockquote is only indentation.
        is_cited = element.get("type") == "cite" or "gmail_quote" in names
        is_cited = is_cited or bool(is_mail and (_QUOTE_NAME.search(names) or _LEFT_BORDER.search(style)))
        if (element.tag == "blockquote" and is_cited) or _QUOTE_CONTAINER_NAME.search(names):
            element.set(IS_QUOTED, "")
