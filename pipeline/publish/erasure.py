"""Removes one subject from every kept run, by rewriting each run from its own tables."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pipeline.domain import events
from pipeline.domain.manifest import Manifest, ManifestHeader
from pipeline.domain.rows import SummaryRows
from pipeline.errors import CitebatchError
from pipeline.publish.exporter import ExportContext, Partition
from pipeline.publish.fragments import FragmentCache
from pipeline.publish.location import (
    MANIFEST,
    POINTERS,
    RUN_ID,
    Pointer,
    encode_manifest,
    new_run_id,
    read_manifest_file,
    run_number,
)
from pipeline.publish.run_reader import RunReader
from pipeline.publish.run_writer import write_run
from pipeline.publish.stores import Store, open_store
from pipeline.publish.workbook.audit import erase_from_audit_workbook
from pipeline.storage.locations import is_url, join_location


def erase_from_output(output: str, state_directory: Path, subject: str) -> int:
    """Return the number of runs that held `subject`. Each is deleted, or replaced whole under a new id."""
    run_count = 0
    with open_store(output, state_directory) as store:
        FragmentCache(state_directory).clear()
        for run_id, is_complete in sorted(store.list_runs().items()):
            if is_complete:
                with tempfile.TemporaryDirectory(dir=state_directory) as temporary_directory:
                    run_count += _erase_from_run(store, output, run_id, subject, Path(temporary_directory))
            else:
                store.remove(run_id)
        for directory in store.list_copies():
            if _may_contain(directory, subject):
                shutil.rmtree(directory)
    if not is_url(output):
        for path in Path(output).glob("audit-*.xlsx"):
            erase_from_audit_workbook(path, subject)
        _report_user_files(Path(output), subject)
    return run_count


def _report_user_files(output: Path, subject: str) -> None:
    """A renamed run and a file in the inbox are the user's, so they are named and not changed."""
    paths = [path for path in output.glob("runs/*/") if not RUN_ID.fullmatch(path.name) and _may_contain(path, subject)]
    paths += [path for path in output.glob("reviews/*") if path.is_file()]
    if paths:
        names = events.format_names(sorted(map(str, paths)))
        events.log_warning("copies_remain", f"These may still hold the text of {subject}; delete them too: {names}.")


def _erase_from_run(store: Store, output: str, run_id: str, subject: str, temporary_directory: Path) -> bool:
    directory = store.fetch(run_id, temporary_directory)
    manifest = read_manifest_file(str(directory / MANIFEST))
    if manifest is None or not (reader := RunReader(directory, manifest)).mentions_subject(subject):
        return False
    pointers = [pointer for pointer in POINTERS if _is_referenced(store, output, pointer, run_id)]
    if manifest["final"] or manifest["tag"] or pointers:  # a superseded interim run is only deleted
        manifest = _rewrite_run(reader, subject, output, store.staging, FragmentCache(temporary_directory))
        store.add(manifest["run_id"])
        for pointer in pointers:
            store.point(pointer, manifest["run_id"], encode_manifest(manifest))
    store.remove(run_id)
    return True


def _is_referenced(store: Store, output: str, pointer: Pointer, run_id: str) -> bool:
    manifest = read_manifest_file(join_location(output, f"{pointer}.json"))
    return bool(manifest and manifest["run_id"] == run_id) or store.get_linked_run(pointer) == run_id


def _may_contain(directory: Path, subject: str) -> bool:
    with suppress(CitebatchError, OSError, ValueError):
        if manifest := read_manifest_file(str(directory / MANIFEST)):
            return RunReader(directory, manifest).mentions_subject(subject)
    return True


def _rewrite_run(reader: RunReader, subject: str, output: str, directory: Path, cache: FragmentCache) -> Manifest:
    old = reader.manifest
    header: ManifestHeader = {
        **old,  # type: ignore[typeddict-unknown-key]
        "run_id": new_run_id(
            run_number(old["run_id"]), datetime.fromisoformat(old["published_at"]), final=old["final"]
        ),
        "fingerprint": "",  # so that the next run publishes even if the ledger returns to its earlier state
        "removed_subjects": [name for name in old["removed_subjects"] if name != subject],
    }
    context = ExportContext(
        directory=directory,
        output=output,
        header=header,
        schemas=reader.schemas,
        summaries=_filter_summaries(reader, subject),
        confidences=reader.read_confidences(),
    )
    trailing_rows = {
        table: (row for row in reader.iter_rows(table) if row.get("subject") != subject)
        for table in ("requests", "reviews", "changes")
    }
    return write_run(context, _iter_partitions(reader, subject, cache), trailing_rows, lambda: old["new_failures"])


def _iter_partitions(reader: RunReader, subject: str, cache: FragmentCache) -> Iterator[Partition]:
    """`duplicate_of` must not name an erased document, so the next copy becomes the original."""
    documents = [(row["subject"], row["document"]) for row in reader.iter_rows("documents")]
    erased_names = {name for owner, name in documents if owner == subject}
    erased_names -= {name for owner, name in documents if owner != subject}
    originals: dict[str, str] = {}
    for partition in reader.iter_partitions(cache, excluded_subject=subject):
        for row in (row for rows in partition.subjects for row in rows["documents"]):
            if row["duplicate_of"] and row["duplicate_of"] in erased_names:
                original = originals.setdefault(row["duplicate_of"], row["document"])
                row["duplicate_of"] = None if original == row["document"] else original
        yield partition


def _filter_summaries(reader: RunReader, subject: str) -> list[SummaryRows]:
    """Any sentence may repeat what the model was shown, so a summary that could have seen `subject` is dropped."""
    if not reader.manifest["summaries"]:
        return []
    question_ids = {row["question_id"] for row in reader.iter_rows("evidence") if row["subject"] == subject}
    return [
        summary
        for summary in reader.read_summaries()
        if summary["question_id"] not in question_ids
        and subject not in summary["rests_on"]
        and not any(subject in claim["text"] or subject in (claim["reason"] or "") for claim in summary["claims"])
    ]
