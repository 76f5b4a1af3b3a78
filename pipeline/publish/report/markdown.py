"""Renders report.md."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import jinja2
import numpy as np
from markupsafe import Markup

from pipeline.publish.report import text
from pipeline.publish.report.index import FindingIndex
from pipeline.publish.report.profiles import FACET_VALUES, GROUP_FILTERS, FacetFilter
from pipeline.publish.states import GROUPS

MAX_MARKDOWN_BYTES = 100_000  # Gmail clips a message at 102 KB
MAX_NAMES = 12  # subjects named for one question and status


def render_markdown(index: FindingIndex, values: Mapping[str, Any], run_directory_url: str | None) -> bytes:
    """Return the fullest version that fits. `values` has `setup`, `overview`, `summaries` and `shortlist`."""

    @cache
    def match_profiles(facet: str, value: str) -> Any:
        view: FacetFilter = {facet: [value]}
        return index.match_profiles(view)

    def name_subjects(column: int, facet: str, value: str) -> str:
        rows = np.flatnonzero(match_profiles(facet, value)[index.profile_codes[:, column]])
        return text.format_names([index.subjects[row] for row in rows[:MAX_NAMES]], len(rows))

    def format_link(label: str, url: str | None, page: int | None = None) -> Markup:
        if not url:
            return Markup(text.escape_markdown(label))
        # A relative link would resolve differently from `latest`, from the run's directory and from a mailbox.
        url = urljoin(run_directory_url or "", f"{url.partition('#')[0]}#page={page}" if page else url)
        return Markup(f"[{text.escape_markdown(label)}]({url})")

    context = {
        **values,
        "run": index.manifest,
        "labels": FACET_VALUES,
        "group_labels": GROUPS.values(),
        "group_statuses": [view["status"] for view in GROUP_FILTERS.values()],
        "name_subjects": name_subjects,
        "format_link": format_link,
    }
    for omitted in ({}, {"with_answers": False}, {"with_answers": False, "shortlist": {}}):
        report = _load_template().render({"with_answers": True, **context, **omitted}).encode()
        if len(report) <= MAX_MARKDOWN_BYTES:
            break
    return report


@cache  # a run publishes after every round, and compiling costs more than rendering
def _load_template() -> jinja2.Template:
    """Every string that the template prints is escaped, unless it is `Markup`."""
    environment = jinja2.Environment(
        finalize=lambda value: text.escape_markdown(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(number=text.format_count, share=text.format_share)
    return environment.from_string(Path(__file__).with_name("report.md.j2").read_text("utf-8"))
