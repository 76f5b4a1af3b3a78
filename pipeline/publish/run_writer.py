"""Writes every file of one run in a single pass over its partitions."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from pipeline.domain.manifest import FileEntry, Manifest
from pipeline.domain.rows import SummaryRows
from pipeline.publish.counts import FindingCounter
from pipeline.publish.exporter import ExportContext, Exporter, Partition, Row
from pipeline.publish.handoff import HandoffExporter
from pipeline.publish.location import MANIFEST, encode_manifest
from pipeline.publish.report.writer import ReportExporter
from pipeline.publish.summaries import SummaryFilter
from pipeline.publish.tables import TablesWriter
from pipeline.publish.workbook.exporter import WorkbookExporter

EXPORTERS: tuple[Callable[[ExportContext], Exporter], ...] = (HandoffExporter, ReportExporter, WorkbookExporter)


def write_run(
    context: ExportContext,
    partitions: Iterable[Partition],
    trailing_rows: Mapping[str, Iterable[Row]],
    get_new_failure_count: Callable[[], int],
) -> Manifest:
    """`trailing_rows`, by table, belong to no partition. They and the count are read after the last partition."""
    context.directory.mkdir(parents=True)
    counter, summary_filter = FindingCounter(), SummaryFilter(context.summaries)
    exporters = [create_exporter(context) for create_exporter in EXPORTERS]
    with ExitStack() as files:
        tables = TablesWriter(context, files)
        for partition in partitions:
            tables.add_partition(partition)
            counter.add_partition(partition)
            summary_filter.add_partition(partition)
            for exporter in exporters:
                exporter.add_partition(partition)
        summaries = summary_filter.finish()
        claims = [claim for summary in summaries for claim in summary["claims"]]
        evidence = [row for summary in summaries for row in summary["evidence"]]
        row_counts = tables.finish({**trailing_rows, "claims": claims, "evidence": evidence})

    manifest = counter.build_manifest(context.header, new_failure_count=get_new_failure_count())
    manifest["summaries"] = {summary["question_id"]: summary["rests_on"] for summary in summaries}
    manifest["files"] = {name: _describe_file(context.directory / name, count) for name, count in row_counts.items()}
    for exporter in exporters:
        exporter.finish(manifest, list(map(_drop_retracted_claims, summaries)))
    manifest["files"] = {
        path.name: manifest["files"].get(path.name) or _describe_file(path, None)
        for path in sorted(context.directory.iterdir())
    }
    (context.directory / MANIFEST).write_bytes(encode_manifest(manifest))
    return manifest


def _drop_retracted_claims(summary: SummaryRows) -> SummaryRows:
    return {**summary, "claims": [claim for claim in summary["claims"] if not claim["retracted"]]}


def _describe_file(path: Path, row_count: int | None) -> FileEntry:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return {"rows": row_count, "bytes": path.stat().st_size, "sha256": sha256}
