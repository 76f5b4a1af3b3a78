"""Identifiers made from content, never from position."""

import hashlib

import orjson


def digest(*parts: object) -> str:
    return hashlib.blake2b(orjson.dumps(parts), digest_size=12).hexdigest()


def make_finding_id(subject: str, question_id: str) -> str:
    return "f_" + digest(subject, question_id)


def make_document_id(name: str, sha256: str | None) -> str:
    return "d_" + digest(name, sha256)


def make_evidence_id(document: str, start: int, end: int) -> str:
    """`document` is a document id, so the result covers the name, the content and the span."""
    return "e_" + digest(document, start, end)


def make_item_id(claim_id: str, occurrence: int) -> str:
    """`occurrence` distinguishes equal rows of one table."""
    return "i_" + digest(claim_id, occurrence)


def make_claim_id(owner: str, text: str) -> str:
    return "c_" + digest(owner, text)
