"""Process-wide settings that save CPU and memory. The CLI owns its process; a library call must not apply them."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _PandasBlocker:
    """An import hook. No command uses pandas, but pyarrow imports it if it can: 50 MiB and a third of a second."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The citebatch commands do not load pandas.", name=name)


@contextmanager
def tune_process() -> Iterator[None]:
    # When numpy is imported, a thread for each core would otherwise spin for a tenth of a second, waiting for work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Arrow's own allocator keeps freed memory, which Python's objects cannot reuse.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Rows hold no cycles, so the default threshold spends a tenth of a run on traversing the SDK's classes, and
    # collecting them at exit only delays it.
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
    thresholds = gc.get_threshold()
    gc.set_threshold(30_000)
    sys.meta_path.insert(0, blocker := _PandasBlocker())
    try:
        yield
    finally:
        sys.meta_path.remove(blocker)
        gc.set_threshold(*thresholds)
