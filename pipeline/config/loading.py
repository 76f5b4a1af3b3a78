"""Loads a job file, and explains its TOML syntax errors."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pipeline.config.job import build_job
from pipeline.config.keys import BACKSLASH_FIX
from pipeline.domain.job import Job
from pipeline.errors import UsageError
from pipeline.storage.sheets.decoding import decode

MAX_BYTES = 10 * 2**20

# The first pattern that the faulty line matches gives the cause.
_CAUSES = (
    (
        r"[=\[,]\s*[“”‘’„«]|[“”‘’»]\s*\]?\s*$",
        'It has curly quotation marks, as word processors type. Use straight ones (").',
    ),
    (r'"[^"]*\\', BACKSLASH_FIX),
    (
        r"[\xa0\u2000-\u200b\u202f\u3000\ufeff]",
        "It has a no-break or invisible space, as web pages have. Type it again.",
    ),
    (
        r"=\s*(?:True|False|TRUE|FALSE|(?i:yes|no|on|off))\s*(?:#|$)",
        "Write true or false in lower case, and text in quotes.",
    ),
    (r"=\s*\d+,\d+\s*(?:#|$)", "Write a number with a decimal point and no thousands separator."),
    (r"^\s*(?:;|//)", "A comment starts with #."),
    (r"^\s*[\w-]+\s*:", "Write key = value, with = and not a colon."),
    (r"""=\s*[^\s"'\[{]""", "Put the value in quotes."),
)


def load_job(path: str | Path, *, engine: str | None = None, due: str | None = None) -> Job:
    """`path` is a job file, or a directory that holds job.toml. `engine` and `due` override the file's."""
    path = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
    if path.is_dir():
        path /= "job.toml"
    return build_job(_read_toml(path), name=path.stem, path=path, options={"engine": engine, "due": due})


def _read_toml(path: Path) -> dict[str, Any]:
    text = _read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(_describe_syntax_error(path, text, str(error))) from None
    except RecursionError, ValueError:
        raise UsageError(f"{path} has a value that is nested too deeply or too long. Simplify it.") from None


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over {MAX_BYTES >> 20} MiB, too large for a job file. Give the TOML file.")
        text = decode(path.read_bytes())
    except FileNotFoundError:
        raise UsageError(f"There is no job file at {path}. Check the path, or start one: citebatch init DIR") from None
    except OSError as error:
        raise UsageError(
            f"Cannot open the job file {path}: {error.strerror}. Check its path and permissions."
        ) from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{path} is not a text file. Give the job's TOML file, saved as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


def _describe_syntax_error(path: Path, text: str, error: str) -> str:
    lines = text.rstrip("\n").split("\n")
    found = re.search(r"at line (\d+)", error)
    number = min(int(found[1]), len(lines)) if found else len(lines)
    line = lines[number - 1]
    if re.match("Cannot (?:overwrite|declare|mutate|redefine)", error):
        cause = "That key or table is given twice. Keep one; each question has its own [[questions]] heading."
    else:
        general = f"{error.partition(' (at ')[0]}. Check its quotes and brackets."
        cause = next((cause for pattern, cause in _CAUSES if re.search(pattern, line[:1000])), general)
    return f"{path}, line {number} is not valid TOML: {line.strip()[:100]}\n{cause}"
