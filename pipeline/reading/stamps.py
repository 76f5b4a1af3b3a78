"""Identifies the wording of stamps that change a document's status."""

import re

_STATUS = re.compile(
    r"\b(?:CANCELL?ED|VOID(?:ED)?|EXPIRED|SUPERSEDED|WITHDRAWN|REVOKED|TERMINATED|RESCINDED|OBSOLETE|INVALID|REJECTED"
    r"|DENIED|DECLINED|APPROVED|ACCEPTED|DRAFT|SPECIMEN|SAMPLE|(?:UN)?PAID|OVERDUE|RECEIVED|FILED|SUSPENDED|REPLACED"
    r"|REPEALED|RETIRED|LAPSED|UNSIGNED|NOT (?:SIGNED|APPROVED|FOR)|NO LONGER"
    r"|AMENDED|NOT VALID|ON HOLD|DO NOT|ANNUL[EÉ]E?|STORNIERT|UNG[UÜ]LTIG|ENTWURF|ANULADO|CANCELADO)\b"
)
_CONFIDENTIALITY = re.compile(r"\W*(?:STRICTLY |PRIVATE (?:AND|&) )?(?:CONFIDENTIAL|COPY|ORIGINAL)\W*", re.IGNORECASE)


def is_status_stamp(text: str) -> bool:
    """Whether a short line starts with a status word, as in "EXPIRED 4 MAY 2026"."""
    return len(text) < 40 and bool(_STATUS.match(text)) and " AND " not in text


def is_routine_stamp(text: str) -> bool:
    return bool(_CONFIDENTIALITY.fullmatch(text))
