"""The `latest` and `interim` directories: a link to a run or, where links are not allowed, a copy of it."""

import errno
import shutil
from contextlib import suppress
from pathlib import Path

from pipeline.domain import events
from pipeline.errors import CitebatchError
from pipeline.publish.location import MANIFEST, read_manifest_file


def update_pointer_directory(pointer: Path, run_path: Path, staging_path: Path) -> None:
    """`run_path` is relative to the parent of `pointer`, and `staging_path` is an unused path on the same disk."""
    try:
        staging_path.symlink_to(run_path, target_is_directory=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        shutil.copytree(pointer.parent / run_path, staging_path, copy_function=shutil.copyfile)
    is_link = staging_path.is_symlink()
    if pointer.is_symlink():
        with suppress(OSError):  # atomic, but Windows does not replace a directory link
            staging_path.replace(pointer)
            return
        pointer.unlink()
    elif pointer.exists():
        # Copying an output turns the link into a directory, in which someone may have worked since.
        must_keep = is_link or is_modified(pointer)
        previous_path = pointer.with_name(f"{pointer.name}-before-{run_path.name}")
        try:
            pointer.rename(previous_path)
        except PermissionError:  # on Windows, one of its files is open
            _update_in_place(pointer, pointer.parent / run_path)
            return
        if not must_keep:
            shutil.rmtree(previous_path, ignore_errors=True)
    staging_path.rename(pointer)


def remove_pointer_directory(pointer: Path) -> None:
    if pointer.is_symlink():
        pointer.unlink()
    elif pointer.exists():
        _delete_published_files(pointer)
        with suppress(OSError):
            pointer.rmdir()


def is_modified(directory: Path) -> bool:
    """Whether a file was added to or saved in this run directory, judged by the file sizes in its manifest."""
    return len(_list_published_files(directory)) < len(list(directory.iterdir()))


def _update_in_place(pointer: Path, run_directory: Path) -> None:
    """Delete before copying, so that the directory never holds tables of two runs."""
    _delete_published_files(pointer)
    run_paths = sorted(run_directory.iterdir(), key=lambda path: path.name == MANIFEST)
    remaining_names = [path.name for path in run_paths if (pointer / path.name).exists()]
    if all(name.endswith(".xlsx") for name in remaining_names):
        for path in run_paths:
            if path.name not in remaining_names:
                shutil.copyfile(path, pointer / path.name)
    if remaining_names:
        events.log_warning(
            "pointer_not_updated",
            f"{', '.join(remaining_names)} in {pointer} is open in another program or was edited, so it was not "
            f"replaced. The whole publication is in {run_directory}.",
        )


def _delete_published_files(directory: Path) -> None:
    for path in _list_published_files(directory):
        with suppress(PermissionError):
            path.unlink()


def _list_published_files(directory: Path) -> list[Path]:
    """Return the manifest and the files that still have the size that it gives."""
    with suppress(CitebatchError):
        if manifest := read_manifest_file(str(directory / MANIFEST)):
            sizes = {name: entry["bytes"] for name, entry in manifest["files"].items()}
            return [directory / MANIFEST, *(p for p in directory.iterdir() if sizes.get(p.name) == p.stat().st_size)]
    return []
