import inspect
import re
from dataclasses import fields
from urllib.parse import unquote, urlsplit

import click
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import pipeline
from pipeline.application.result import RunResult
from pipeline.cli import main
from simulator import Answer
from tests.shipping.source import ROOT

PAGES = sorted([ROOT / "README.md", ROOT / "data" / "README.md", *(ROOT / "docs").rglob("*.md")])
COMMANDS = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")


def test_the_commands_page_lists_exactly_the_commands_and_their_options():
    documented = {}
    for command, option in re.findall(r"^\| (?:`([a-z]+) [A-Z ]+` \||\| `(--[a-z-]+.*?) \|)", COMMANDS, re.MULTILINE):
        if command:
            options = documented[command] = {"--json"}
        options.update(re.findall(r"--[a-z-]+", option))

    assert documented == {
        name: {flag for option in command.params if isinstance(option, click.Option) for flag in option.opts}
        for name, command in main.commands.items()
    }


def test_the_python_api_is_documented():
    keywords = list(inspect.signature(pipeline.run).parameters)[1:]
    names = [*keywords, *[field.name for field in fields(RunResult)]]

    manual = COMMANDS + (ROOT / "docs" / "python.md").read_text(encoding="utf-8")

    assert [name for name in names if f"`{name}`" not in manual] == []


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    parsed = tokens(page)
    headings = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    broken = []
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        scheme, _, path, _, anchor = urlsplit(link)
        target = page.parent / unquote(path) if path else page
        if not scheme and not (target.exists() and (not anchor or unquote(anchor) in anchors(target))):
            broken.append(link)

    assert broken == []


def test_the_readmes_dataframe_example_gives_cited_answers(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipeline.api.SystemClock", lambda: service.clock)
    service.answerer = lambda request: {
        "which_product_is_named": Answer("Kettle", [("The ticket names the Kettle.", request.units)])
    }
    pd.DataFrame({"ticket": [7], "body": ["My Kettle arrived broken."]}).to_parquet("tickets.parquet")
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)

    exec(example, variables := {})

    assert len(example.splitlines()) <= 5
    assert variables["answers"].which_product_is_named.tolist() == ["Kettle"]
    assert variables["quotes"].quote.tolist() == ["My Kettle arrived broken."]
