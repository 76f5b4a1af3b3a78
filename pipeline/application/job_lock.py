"""The job's state directory: its ledger, and the lock that lets one process run the job."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.domain.job import Job
from pipeline.errors import CitebatchError, JobLockedError, UsageError
from pipeline.ledger import FILE_NAME, Ledger

# `status` acquires the lock for an instant to test it, which must not fail a run.
LOCK_TIMEOUT_SECONDS = 0.5
_BRIEF_HOLDER_TIMEOUT_SECONDS = 600
_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "davfs", "afs", "ceph", "ceph-fuse", "glusterfs"),
    *("lustre", "gpfs", "beegfs", "sshfs", "s3fs", "gcsfuse", "rclone", "blobfuse", "blobfuse2", "juicefs"),
}


class StorageError(CitebatchError):
    reason = "storage"


@contextmanager
def acquire_job_lock(job: Job, *, is_brief: bool = False) -> Iterator[Ledger]:
    """Raise `JobLockedError` if a run holds the lock, and wait if its holder passed `is_brief`."""
    with _translate_storage_errors(job), ExitStack() as stack:
        _create_state_directory(job.state)
        try:
            with ExitStack() as queue_stack:
                queue_lock = _get_lock(job, "queue.lock").acquire(timeout=_BRIEF_HOLDER_TIMEOUT_SECONDS)
                (stack if is_brief else queue_stack).enter_context(queue_lock)
                stack.enter_context(_get_lock(job).acquire(timeout=LOCK_TIMEOUT_SECONDS))
        except Timeout:
            raise JobLockedError("Another process holds this job. `citebatch status` shows its progress.") from None
        yield stack.enter_context(Ledger.open(job.state))


@contextmanager
def open_ledger_unlocked(job: Job, *, create: bool = False) -> Iterator[Ledger]:
    """A job that has never run gets an empty ledger, which is kept only with `create`."""
    with _translate_storage_errors(job):
        if create:
            _create_state_directory(job.state)
        with (
            Ledger.open(job.state) if create or (job.state / FILE_NAME).exists() else Ledger.open_temporary() as ledger
        ):
            yield ledger


def is_job_locked(job: Job) -> bool:
    if not job.state.is_dir():
        return False
    try:
        with _get_lock(job).acquire(timeout=0):
            return False
    except Timeout:
        return True


def _get_lock(job: Job, name: str = "lock") -> FileLock:
    return FileLock(job.state / name, mode=0o600)


def _create_state_directory(state: Path) -> None:
    if file_system := _find_network_file_system(state.resolve()):
        raise UsageError(
            f"state ({state}) is on a network file system ({file_system}), where SQLite's write-ahead log can corrupt "
            "the ledger. Set `state` to a directory on a local disk, and move any existing one there. "
            "`documents` and `output` can stay where they are."
        )
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    if state.stat().st_mode & 0o077:
        state.chmod(0o700)


def _find_network_file_system(path: Path) -> str | None:
    import psutil

    if path.drive.startswith("\\\\"):  # a UNC path, to which Windows also resolves a mapped drive
        return "SMB"
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    # The deepest mount point applies and, among equal ones such as autofs and its target, the last.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    is_remote = mount and (
        mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS or "remote" in mount.opts.split(",")
    )
    return str(mount.fstype) if mount and is_remote else None


@contextmanager
def _translate_storage_errors(job: Job) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            fix = "Free some disk space or correct the permissions, and run again: what was committed is safe."
        elif type(error) is sqlite3.DatabaseError:
            fix = "Restore it from a backup, or move it away and run with --new-ledger to pay for the answers again."
        else:
            raise
        raise StorageError(f"The ledger in {job.state} could not be used: {error}. {fix}") from error
    except OSError as error:
        raise StorageError(
            f"{error.filename or job.state}: {error.strerror or error}. "
            "Free some disk space or correct the path and its permissions, and run again: nothing is lost."
        ) from error
