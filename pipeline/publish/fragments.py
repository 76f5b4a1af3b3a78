"""A cache of rendered output, so that a publication renders only the partitions that changed."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import cast

import orjson

from pipeline.publish.stores import sync_path

DIRECTORY_NAME = "fragments"
_INDEX_NAME = "index.json"


class FragmentCache:
    """Stores each fragment as `<key>/<name>`. The index lists those that were synced, and no others are reused."""

    def __init__(self, parent_directory: Path) -> None:
        self._directory = parent_directory / DIRECTORY_NAME
        self._unsynced_paths: list[Path] = []

    def get_fragment(self, key: str, name: str, render: Callable[[], bytes]) -> Path:
        path = self._directory.joinpath(key, name)
        if name not in self._index.get(key, ()) or not path.exists():
            content = render()
            if not path.parent.is_dir():
                self._directory.mkdir(mode=0o700, exist_ok=True)
                path.parent.mkdir()
            path.write_bytes(content)
            self._index.setdefault(key, []).append(name)
            self._unsynced_paths.append(path)
        return path

    def get_json[T](self, key: str, name: str, render: Callable[[], T]) -> T:
        return cast(T, orjson.loads(self.get_fragment(key, name, lambda: orjson.dumps(render())).read_bytes()))

    def commit(self, live_keys: set[str] | None) -> None:
        """Make the new fragments reusable, and delete every key that is not in `live_keys` (None keeps all)."""
        if not self._unsynced_paths:
            return
        for path in self._unsynced_paths:
            sync_path(path)
        self._unsynced_paths.clear()
        index = {key: names for key, names in self._index.items() if live_keys is None or key in live_keys}
        (self._directory / _INDEX_NAME).write_bytes(orjson.dumps(index))
        for path in self._directory.iterdir():
            if path.name not in index and path.name != _INDEX_NAME:
                shutil.rmtree(path, ignore_errors=True)

    def clear(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._directory)

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        try:
            return dict(orjson.loads((self._directory / _INDEX_NAME).read_bytes()))
        except FileNotFoundError, orjson.JSONDecodeError:
            return {}
