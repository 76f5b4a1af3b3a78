"""What a reviewer does with a project that the real runner has published."""

import openpyxl
from click.testing import CliRunner

from pipeline.cli import main
from tests.quality.fixtures import fill_sheet


def get_column(project, name):
    return {key: row[name] for key, row in project.findings().items()}


def load_workbook(project):
    return openpyxl.load_workbook(project.output / "latest/findings.xlsx")


def fill_workbook(project, decisions, name="review.xlsx", reviewer="legal"):
    path = project.root / name
    path.parent.mkdir(exist_ok=True)
    return fill_sheet(load_workbook(project), path, decisions, reviewer)


def invoke_for_text(project, command, *arguments, expect=0):
    """What the terminal shows."""
    words = [command, str(project.path), *map(str, arguments)]
    result = CliRunner().invoke(main, words, catch_exceptions=False, color=True)
    assert result.exit_code == expect, result.output
    return result.output
