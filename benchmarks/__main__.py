"""Measures citebatch beside the alternatives against the simulator, and prints Markdown tables."""

import argparse
import dataclasses
import json
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import bill, cascade, cpu, scale
from benchmarks.peers import PEERS
from benchmarks.service import ROOT

BENCHMARKS = {
    "bill": bill.run,
    "cascade": cascade.run,
    "cpu": cpu.run,
    "scale": scale.run,
    "short": scale.run_short,
    "incremental": scale.run_incremental,
}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of documents")
    return int(text)


def _absolute(text: str) -> Path:
    return Path(text).absolute()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, shared = parser.add_argument, ROOT.parent / "shared"
    add("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)} (default: all)")
    add(
        "--size",
        type=_count,
        help="documents (default: bill, all; cascade and cpu, 2,000; scale, see --sizes; short, 120,000)",
    )
    add("--sizes", type=_count, nargs="+", metavar="N", help="documents for scale (default: 30 2000 20000)")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="the peers in cpu (default: all; bare: none)")
    add("--peers-in", type=_absolute, default=ROOT / ".venv/peers", metavar="DIR", help="their environments")
    add("--python312", default="python3.12", metavar="PATH", help="the Python for the peers (default: on PATH)")
    add("--data", type=_absolute, default=shared / "data", metavar="DIR", help="the labelled sets")
    add("--plain-script", type=_absolute, default=shared / "baseline/plain_script.py", metavar="FILE")
    add("--keep", type=_absolute, metavar="DIR", help="work in this new folder and leave it, for profiling")
    add("--json", type=Path, metavar="FILE", help="also write the figures here, unrounded")
    options = parser.parse_args()
    options.names = list(dict.fromkeys(options.names or BENCHMARKS))
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is called {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    if options.names != ["short"] and not (options.data / "cuad/dev").is_dir():
        parser.error(f"{options.data} does not hold the labelled sets; give their folder with --data")
    if options.keep and options.keep.exists():
        parser.error(f"--keep needs a new folder, and {options.keep} exists")
    return options


def main() -> int:
    options, tables = _options(), []
    print(f"Against the simulator; {os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.\n")
    for name in options.names:
        with tempfile.TemporaryDirectory(prefix="citebatch-benchmark-") as scratch:
            for table in BENCHMARKS[name](options, (options.keep or Path(scratch)) / name):
                print(table.markdown(), flush=True)
                tables.append(table)
                if options.json:
                    options.json.write_text(json.dumps([dataclasses.asdict(each) for each in tables], indent=1))
    return 1 if any(table.failures for table in tables) else 0


if __name__ == "__main__":
    sys.exit(main())
