"""The Claude engine's codec."""

from collections.abc import Sequence

from pipeline.domain.tasks import Sections, SourceSelection, Verdicts
from pipeline.engines.claude import replies
from pipeline.engines.claude.requests import RequestEncoder


class ClaudeCodec(RequestEncoder):
    """Decoding depends on the stored response and its sources alone, never on the job."""

    def decode_sections(self, raw: bytes, question_ids: Sequence[str], sources: Sequence[SourceSelection]) -> Sections:
        return replies.decode_sections(raw, question_ids, sources)

    def decode_verdicts(self, raw: bytes) -> Verdicts:
        return replies.decode_verdicts(raw)
