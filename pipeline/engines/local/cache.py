"""The trained model and its scores, kept in the job's state so that training happens once."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from pipeline.errors import CitebatchError


class Prepared(NamedTuple):
    model: bytes  # empty if there was nothing to learn from
    scores: dict[str, Any]


def load(path: Path) -> Prepared | None:
    """None if it is absent or fails its checksums, as it does after a crash in `store`: it is then trained again."""
    try:
        with zipfile.ZipFile(path) as archive:
            return Prepared(archive.read("model.npz"), orjson.loads(archive.read("scores.json")))
    except OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile:
        return None


def store(path: Path, prepared: Prepared) -> None:
    """Replaces every earlier model, since each holds words of examples that may since have been withdrawn."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for earlier in path.parent.glob("*.zip"):
            earlier.unlink(missing_ok=True)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("model.npz", prepared.model)
            archive.writestr("scores.json", orjson.dumps(prepared.scores))
    except OSError as error:
        raise CitebatchError(
            f"Cannot keep the trained model in {path.parent}: {error.strerror}. Make `state` a writable folder."
        ) from error
