"""The local engine's stored responses: JSON arrays with the fields in a fixed order."""

import sys
from collections.abc import Mapping, Sequence

import orjson

from pipeline.domain.engine import EncodedRequest
from pipeline.domain.tasks import Cite, Claim, Section, Sections, SourceSelection, Task, Usage, Verdict, Verdicts


def encode_sections(sections: Mapping[str, Section]) -> bytes:
    return orjson.dumps(
        {
            question_id: (section.answer, [(c.text, c.cites, c.candidate) for c in section.claims], section.missing)
            for question_id, section in sections.items()
        },
        default=list,
    )


def encode_verdicts(verdicts: Sequence[Verdict]) -> bytes:
    return orjson.dumps([(verdict.verdict, verdict.reason) for verdict in verdicts])


class LocalCodec:
    def encode_request(self, task: Task) -> EncodedRequest:
        return EncodedRequest(task=task, body=b"", expected_usage=Usage(), max_usage=Usage())

    def decode_sections(self, raw: bytes, question_ids: Sequence[str], sources: Sequence[SourceSelection]) -> Sections:
        return {
            question_id: Section(
                answer,
                tuple(
                    Claim(text, tuple(Cite(*cite) for cite in cites), candidate) for text, cites, candidate in claims
                ),
                missing,
            )
            for question_id, (answer, claims, missing) in orjson.loads(raw).items()
            if question_id in question_ids
        }

    def decode_verdicts(self, raw: bytes) -> Verdicts:
        return {index: Verdict(*verdict) for index, verdict in enumerate(orjson.loads(raw))}

    def get_max_source_characters(self, model: str) -> int:
        return sys.maxsize
