"""Selects the runs of an output that are deleted."""

from contextlib import suppress

from pipeline.domain.manifest import Manifest
from pipeline.errors import CitebatchError
from pipeline.publish.location import (
    MANIFEST,
    POINTERS,
    is_interim,
    read_manifest,
    read_manifest_file,
    run_number,
)
from pipeline.publish.pointers import is_modified
from pipeline.publish.stores import Store
from pipeline.storage.locations import join_location


def get_next_run_number(store: Store) -> int:
    return max(map(run_number, store.list_runs()), default=0) + 1


def remove_incomplete_runs(store: Store, output: str) -> None:
    """Delete what an interrupted upload or removal left."""
    runs = store.list_runs()
    for run_id in runs.keys() - _get_referenced_runs(store, output):
        if not runs[run_id]:
            _try_remove(store, run_id)


def prune(store: Store, output: str, keep_count: int) -> None:
    """Keep `keep_count` runs, each with its newest review-only publication, and every tagged run besides."""
    referenced = _get_referenced_runs(store, output)
    run_ids = sorted((run_id for run_id, is_complete in store.list_runs().items() if is_complete), key=run_number)
    groups: list[list[str]] = []  # a run, and the review-only publications that follow it
    tagged: set[str] = set()
    for run_id in run_ids:
        manifest = _read_run_manifest(output, run_id)
        if manifest and manifest["tag"]:
            tagged.add(run_id)
        if manifest and manifest["is_review_only"] and groups:
            groups[-1].append(run_id)
        else:
            groups.append([run_id])

    counted = [group for group in groups if group[0] not in tagged]
    # Interim runs go first, so that the rounds of one night do not displace a week of finished runs.
    removable = sorted((g for g in counted if not referenced.intersection(g)), key=lambda g: not is_interim(g[-1]))
    expired = [run_id for group in removable[: max(0, len(counted) - keep_count)] for run_id in group]
    # A reviewer may have saved decisions into the workbook of a replaced publication.
    replaced = [run_id for group in groups for run_id in group[1:-1] if not _has_user_edits(store, run_id)]
    for run_id in {*expired, *replaced} - referenced:
        _try_remove(store, run_id)


def _get_referenced_runs(store: Store, output: str) -> set[str | None]:
    manifests = [read_manifest(output, pointer) for pointer in POINTERS]
    return {manifest["run_id"] for manifest in manifests if manifest} | set(map(store.get_linked_run, POINTERS))


def _read_run_manifest(output: str, run_id: str) -> Manifest | None:
    with suppress(CitebatchError):
        return read_manifest_file(join_location(output, "runs", run_id, MANIFEST))
    return None


def _has_user_edits(store: Store, run_id: str) -> bool:
    directory = store.get_local_directory(run_id)
    return directory is not None and is_modified(directory)


def _try_remove(store: Store, run_id: str) -> None:
    """Windows cannot delete a file that is open, as in Excel. The next publication tries again."""
    with suppress(OSError):
        store.remove(run_id)
