"""The publications of version 0.2.0 as input to the current version."""

import pyarrow.parquet as pq

import pipeline
from pipeline.publish.schemas import SCHEMAS


def test_a_released_job_is_the_baseline_of_its_next_run(released_project):
    released_project.run()

    tables = pipeline.load(released_project.output)
    assert tables.manifest["changes"] == {"new": 4, "changed": 0, "same": 16}
    assert tables.changes.empty
    assert tables.manifest["new_failures"] == len(tables.findings.query("subject == 'elm' and outcome == 'fail'"))


def test_forget_rewrites_the_runs_of_a_released_job(released_project):
    expected = pipeline.load(released_project.output).findings.query("subject != 'cedar'").reset_index(drop=True)

    released_project.cli("forget", "cedar")

    findings = pipeline.load(released_project.output).findings
    assert findings[expected.columns].to_csv() == expected.to_csv()


def test_released_columns_keep_their_names_types_and_order(released_project):
    paths = list((released_project.output / "latest").glob("*.parquet"))

    assert len(paths) == 7
    for path in paths:
        released_fields = [
            (field.name, field.type) for field in pq.read_schema(path) if field.name in SCHEMAS[path.stem].names
        ]
        assert [(field.name, field.type) for field in SCHEMAS[path.stem]][: len(released_fields)] == released_fields


def test_a_publication_without_outcomes_is_not_exported_as_free_of_failures(released_project):
    result = released_project.cli("export", "--memo", released_project.root / "memo.docx", expect=2)

    assert "has no outcomes" in result["message"]
