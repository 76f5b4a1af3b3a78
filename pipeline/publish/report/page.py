"""Assembles the front end into one HTML page, which `citebatch serve` and report.html share."""

import base64
import hashlib
import html
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import orjson

from pipeline.domain.printing import replace_control_characters

_DIRECTORY = Path(__file__).with_name("frontend")
_STYLE_SHEETS = ("base.css", "screens.css", "review.css", "print.css")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Assets:
    style: str
    scripts: bytes
    script_hashes: str


def build_content_security_policy(*, is_served: bool) -> str:
    """Only the page's own two scripts may run. The grid library injects its styles, so those are inline."""
    sources = "img-src 'self' data:; connect-src 'self'" if is_served else "img-src data:"
    return (
        f"default-src 'none'; script-src {_load_assets().script_hashes}; style-src 'unsafe-inline'; {sources}; "
        "base-uri 'none'; form-action 'none'"
    )


def render_page_start(title: str, *, is_served: bool) -> bytes:
    """Return the page up to its data elements, after which comes `PAGE_END`."""
    assets = _load_assets()
    head = f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="{build_content_security_policy(is_served=is_served)}">
<link rel="icon" href="data:,">
<title>{html.escape(replace_control_characters(title))}</title>
<style>{assets.style}</style>
</head>
<body>
<noscript><p class="alert warning">This page needs JavaScript. See report.md and findings.xlsx instead.</p></noscript>
"""
    return head.encode() + assets.scripts


PAGE_END = b"</body>\n</html>\n"


def render_data_element(attribute: str, value: object) -> bytes:
    """Every `<` is escaped, so that no text in `value` can close the element."""
    content = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"<", b"\\u003c")
    return b'<script type="application/json" %b>%b</script>\n' % (attribute.encode(), content)


@cache
def _load_assets() -> _Assets:
    library = (_DIRECTORY / "vendor" / "ag-grid-community.min.noStyle.js").read_bytes()
    application = _inline_module("main.js", set()).encode()
    digests = (base64.b64encode(hashlib.sha256(script).digest()).decode() for script in (library, application))
    return _Assets(
        style="".join((_DIRECTORY / name).read_text("utf-8") for name in _STYLE_SHEETS),
        scripts=b'<script type="text/plain" id="grid-library">%b</script>\n<script type="module">%b</script>\n'
        % (library, application),
        script_hashes=" ".join(f"'sha256-{digest}'" for digest in digests),
    )


def _inline_module(name: str, inlined_names: set[str]) -> str:
    """Return the module after its imports, as one module: a page opened from a file cannot import other files.

    The modules then share one scope, so their top-level names must be distinct.
    """
    if name in inlined_names:
        return ""
    inlined_names.add(name)
    source = (_DIRECTORY / name).read_text("utf-8")
    imported = [_inline_module(dependency, inlined_names) for dependency in _IMPORT.findall(source)]
    return "".join(imported) + _EXPORT.sub("", _IMPORT.sub("", source))
