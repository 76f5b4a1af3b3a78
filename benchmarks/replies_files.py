"""Requests as readable text files, and the reply files that answer them."""

import re
from collections.abc import Iterator
from pathlib import Path

import orjson

from simulator import Request, Unit
from simulator.documents import cite
from simulator.errors import Json
from simulator.replies import text_block
from simulator.request import fingerprint

_CITE_ELEMENT = re.compile(r'<cite b="([^"]*)">(.*?)</cite>', re.DOTALL)
_BLOCK_RANGE = re.compile(r"(\d+):(\d+)(?:-(\d+))?")
_ASK_NOTE = """\
[Citations: wrap each cited sentence or row as <cite b="0:12">…</cite>, for block 12 of document 0. \
Several blocks: b="0:12-14,0:30".]"""


class ReplyDirectory:
    """`requests/NAME.txt` is answered by `replies/NAME.txt`. The system prompts are in `requests/system/`."""

    def __init__(self, root: Path) -> None:
        self._requests = root / "requests"
        self._replies = root / "replies"
        for directory in (self._requests / "system", self._replies):
            directory.mkdir(parents=True, exist_ok=True)
        self.unanswered: list[Path] = []

    def get_reply(self, request: Request) -> list[Json] | None:
        """Return the reply's content blocks, or write the request and return None."""
        family = request.model.split("-")[1]
        name = f"{family}-{request.kind}-{fingerprint(request.params['messages'])[:10]}.txt"
        if (self._replies / name).exists():
            return list(parse_reply((self._replies / name).read_text("utf-8-sig"), request))
        system_name = f"system/{request.kind}-{fingerprint(request.system_text)[:6]}.txt"
        (self._requests / system_name).write_text(request.system_text + "\n", "utf-8")
        (self._requests / name).write_text(format_request(request, system_name), "utf-8")
        self.unanswered.append(self._requests / name)
        return None


def format_request(request: Request, system_name: str) -> str:
    lines = [f"[System prompt: {system_name}]"]
    if request.output_format:
        lines.append(
            f"[Reply with JSON only, in this schema: {orjson.dumps(request.output_format['schema']).decode()}]"
        )
    else:
        lines.append(_ASK_NOTE)
    for index, document in enumerate(request.documents):
        lines.append(f"\n[Document {index}: {'. '.join(filter(None, [document.title, document.context]))}]")
        lines += [f"[{index}:{unit.position}] {unit.text}" for unit in document.units]
    return "\n".join([*lines, "", request.user_text, ""])


def parse_reply(text: str, request: Request) -> Iterator[Json]:
    """A block that the request does not have gives no citation."""
    for index, part in enumerate(parts := _CITE_ELEMENT.split(text.strip())):
        if index % 3 == 0 and part:
            yield text_block(part)
        elif index % 3 == 2:
            yield text_block(part, cite(request.documents, _find_units(parts[index - 1], request)))


def _find_units(ranges: str, request: Request) -> Iterator[Unit]:
    for document_index, first, last in _BLOCK_RANGE.findall(ranges):
        if int(document_index) < len(request.documents):
            yield from request.documents[int(document_index)].units[int(first) : int(last or first) + 1]
