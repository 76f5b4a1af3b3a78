"""What the service's own records say about a job, whatever the job believes."""

import hashlib
import json
import sqlite3
from collections import Counter
from contextlib import closing

import pyarrow.parquet as pq


def query(project, sql):
    with closing(sqlite3.connect(project.state / "ledger.sqlite", autocommit=True)) as ledger:
        return ledger.execute(sql).fetchall()


def list_paid_items(service):
    billed = {id(bill) for bill in service.billed}
    return [item for item in service.received if id(item.bill) in billed]


def list_real_time_calls(service):
    return [item for item in service.received if item.batch_id is None]


def batch_requests_billed_twice(service):
    counts = Counter(bill.work_fingerprint for bill in service.billed if bill.batch_id)
    return [work for work, count in counts.items() if count > 1]


def list_unstored_replies(project):
    """The paid replies that the ledger does not hold."""
    kept = {json.loads(raw)["id"] for (raw,) in query(project, "SELECT raw FROM replies")}
    return [item for item in list_paid_items(project.service) if item.result["id"] not in kept]


def list_lost_replies(project):
    """Unstored replies, less the real-time calls that the ledger knows to have been cut off."""
    missing = list_unstored_replies(project)
    ((cut_off,),) = query(project, "SELECT COUNT(*) FROM attempts WHERE outcome = 'interrupted'")
    return [item for item in missing if item.batch_id] + [item for item in missing if not item.batch_id][cut_off:]


def list_torn_publications(output):
    """The pointers that lead to anything but one whole publication."""
    directories = [output / which for which in ("latest", "interim") if (output / which).is_symlink()]
    directories += [output / "runs" / json.loads(path.read_bytes())["run_id"] for path in output.glob("*.json")]
    return [directory for directory in {directory.resolve() for directory in directories} if not _is_whole(directory)]


def _is_whole(directory):
    try:
        manifest = json.loads((directory / "manifest.json").read_bytes())
        hashes = {name: hashlib.sha256((directory / name).read_bytes()).hexdigest() for name in manifest["files"]}
    except OSError:
        return False
    if hashes != {name: entry["sha256"] for name, entry in manifest["files"].items()}:
        return False
    subjects = (
        pq.ParquetFile(directory / "findings.parquet").read(["subject"], use_threads=False)["subject"].to_pylist()
    )
    return set(Counter(subjects).values()) == {len(manifest["questions"])}


def load_manifest(project, which="latest"):
    return json.loads((project.output / f"{which}.json").read_bytes())
