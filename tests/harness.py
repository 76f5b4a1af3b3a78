"""A job in a temporary folder, run through the command line or `pipeline.run` against the simulator."""

import json
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq
from click.testing import CliRunner

import pipeline
from pipeline.cli import main

QUESTIONS = [
    {"id": "retention", "question": "How long is data kept? [retention]", "type": "number"},
    {"id": "encrypted", "question": "Is data encrypted? [encrypted]", "type": "yes_no"},
    {"id": "backups", "question": "Where are backups kept? [backups]"},
]
# What two runs that came to the same findings may still differ in.
INCIDENTAL = {"custom_id", "change", "attempts", "location"}


def policy(number):
    """`KeywordAnswerer` finds retention and encryption in it, and nothing on backups."""
    return (
        f"# Policy of vendor {number}\n\n## Data\n\nThe period of retention: {30 + number} days.\n\n"
        f"## Security\n\nStored data is encrypted: {'yes' if number % 2 else 'no'}.\n"
    )


class Project:
    def __init__(self, root: Path, service):
        self.root = root
        self.service = service
        self.path = root / "job.toml"
        self.documents = root / "documents"
        self.output = root / "reports" / "job"
        self.state = root / ".citebatch" / "job"
        self.settings = {"documents": "documents", "timezone": "UTC"}
        self.questions = [dict(question) for question in QUESTIONS]
        self.documents.mkdir(parents=True)
        self.configure()

    def configure(self, questions=None, **settings):
        self.settings.update(settings)
        self.questions = questions or self.questions
        lines = [f"{key} = {_toml(value)}" for key, value in self.settings.items() if value is not None]
        for question in self.questions:
            lines += ["[[questions]]", *[f"{key} = {_toml(value)}" for key, value in question.items()]]
        self.path.write_text("\n".join(lines), encoding="utf-8")
        return self

    def write(self, name, content):
        path = self.documents / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def with_policies(self, count):
        for number in range(count):
            self.write(f"vendor-{number:04}.md", policy(number))
        return self

    def run(self, **options):
        return pipeline.run(self.path, clock=self.service.clock, **options)

    def cli(self, command, *arguments, expect=0):
        """Gives what `--json` printed. Time is the simulator's."""
        clock = self.service.clock
        with mock.patch.multiple("pipeline.domain.clock.SystemClock", now=clock.now, sleep=clock.sleep):
            result = CliRunner().invoke(
                main, [command, str(self.path), *map(str, arguments), "--json"], catch_exceptions=False
            )
        assert result.exit_code == expect, result.output
        return json.loads(result.stdout)

    def table(self, name, which="latest"):
        return pq.read_table(self.output / which / f"{name}.parquet").to_pylist()

    def findings(self, which="latest"):
        return {(row["subject"], row["question_id"]): row for row in self.table("findings", which)}

    def statuses(self, which="latest"):
        return {key: row["status"] for key, row in self.findings(which).items()}

    def results(self, which="latest"):
        """The tables that must not depend on what went wrong on the way."""
        return {
            name: [{k: v for k, v in row.items() if k not in INCIDENTAL} for row in self.table(name, which)]
            for name in ("findings", "claims", "evidence", "gaps", "documents")
        }


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(entry)}" for key, entry in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
