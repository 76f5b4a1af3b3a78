"""MIME messages: mail, and web pages saved as one file."""

import mimetypes
import re
from collections.abc import Iterator
from email import errors, message_from_bytes, policy
from email.message import Message

from pipeline.domain.documents import Reading
from pipeline.reading import gaps
from pipeline.reading.accounting import find_unaccounted_text
from pipeline.reading.contents import Attachment, Contents, join_readings
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.notes import HIDDEN, STRUCK
from pipeline.reading.quoting import mark_history, split_plain_body
from pipeline.reading.splitting import Block, to_passages
from pipeline.reading.text import decode
from pipeline.reading.webpage.page import read_web_page

_HEADER_NAMES = ("From", "To", "Cc", "Date", "Subject")
_BODY_TYPES = ("text/plain", "text/html", "text/rtf")
_NON_CONTENT_TYPES = ("-signature", "/css", "javascript", "/pgp-keys", "/svg+xml", "woff", "woff2", "/applefile")
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_TRUNCATION_DEFECTS = (
    errors.CloseBoundaryNotFoundDefect,
    errors.StartBoundaryNotFoundDefect,
    errors.NoBoundaryInMultipartDefect,
)
_ENCRYPTED = gaps.create_encrypted_gap("The message is encrypted, or sealed with its signature.")


def read_mail(data: bytes) -> Contents:
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")  # classic Mac OS line endings
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    values = {name: message[name] or message[f"X-Display-{name}"] for name in _HEADER_NAMES}
    headers = _replace_surrogates("; ".join(f"{name}: {value}" for name, value in values.items() if value))
    is_truncated = any(isinstance(defect, _TRUNCATION_DEFECTS) for part in message.walk() for defect in part.defects)
    readings = [
        Reading(
            passages=to_passages([Block(headers, section="Headers")]),
            gaps=(gaps.create_damaged_gap("The message is cut off."),) if is_truncated else (),
        )
    ]
    attachments: list[Attachment] = []
    body_reader = _BodyReader(message)
    for number, part in enumerate(body_reader.select_parts(message), 1):
        content_type = part.get_content_type()
        if content_type in _ENCRYPTED_TYPES:
            readings.append(Reading(gaps=(_ENCRYPTED,)))
        elif content_type in _BODY_TYPES and not part.get_filename() and part.get_content_disposition() != "attachment":
            body = body_reader.read_body(part)
            readings.append(body.own)
            attachments += body.attachments
        elif not content_type.endswith(_NON_CONTENT_TYPES):
            attachments.append(_create_attachment(part, number))
    return Contents(join_readings(readings), attachments)


class _BodyReader:
    def __init__(self, message: Message) -> None:
        is_saved_page = any(part["Content-Location"] for part in message.walk()) and not message["To"]
        self._is_mail = not is_saved_page
        sheets = [part for part in message.walk() if part.get_content_type() == "text/css"]
        self._sheets = list(map(_decode_payload, sheets)) if is_saved_page else []
        self._bodies: dict[int, Contents] = {}

    def select_parts(self, part: Message) -> Iterator[Message]:
        """Yield the leaf parts, with only one version of a body that has alternatives."""
        content_type = part.get_content_type()
        if not content_type.startswith("multipart/") or not part.is_multipart() or content_type in _ENCRYPTED_TYPES:
            yield part
            return
        children = [list(self.select_parts(child)) for child in part.get_payload() if isinstance(child, Message)]
        if content_type == "multipart/alternative":
            # Mail clients display the last version; the plain one may only say "view this in a browser".
            versions = [parts for parts in children if any(map(self._has_text, parts))]
            children = [parts for parts in children if parts not in versions[:-1]]
        for parts in children:
            yield from parts

    def read_body(self, part: Message) -> Contents:
        if id(part) not in self._bodies:
            try:
                self._bodies[id(part)] = self._parse_body(part)
            except UnreadableError as error:  # the attachments can still be read
                self._bodies[id(part)] = Contents(Reading(gaps=(error.gap,)))
        return self._bodies[id(part)]

    def _has_text(self, part: Message) -> bool:
        """Hidden text counts, because the plain version would present it as visible."""
        if part.get_content_type() not in _BODY_TYPES:
            return False
        reading = self.read_body(part).own
        return bool(reading.passages) or HIDDEN in reading.notes or STRUCK in reading.notes

    def _parse_body(self, part: Message) -> Contents:
        if part.get_content_type() == "text/rtf":
            from pipeline.reading.office.rtf import read_rtf

            return read_rtf(_get_payload(part), is_mail=True)
        text = _decode_payload(part)
        if not text.strip():
            return Contents(Reading())
        if part.get_content_type() == "text/html":
            return read_web_page(text, is_mail=self._is_mail, linked_sheets=self._sheets)
        text = text.replace("\r\n", "\n")
        if str(part.get_param("delsp")).lower() == "yes":  # the space before a soft line break is not content
            text = re.sub(r"(?<!^--) \n(?:>+ ?)?(?=.)", "", text, flags=re.MULTILINE)
        passages = to_passages(mark_history(list(split_plain_body(text))))
        gap = find_unaccounted_text([text], (passage.text for passage in passages))
        return Contents(Reading(passages=passages, gaps=(gap,) if gap else ()))


def _create_attachment(part: Message, number: int) -> Attachment:
    name, content_type = _replace_surrogates(part.get_filename() or ""), part.get_content_type()
    if content_type == "message/rfc822" and part.is_multipart():
        name = name or f"message {number}"
        return Attachment(name if name.lower().endswith(".eml") else f"{name}.eml", _get_payload(part))
    return Attachment(name or f"part {number}{mimetypes.guess_extension(content_type) or ''}", _get_payload(part))


def _replace_surrogates(header: str) -> str:
    return header.encode(errors="surrogateescape").decode(errors="replace")


def _decode_payload(part: Message) -> str:
    content = _get_payload(part)
    try:
        return content.decode(part.get_content_charset() or "ascii")
    except LookupError, UnicodeError:  # the declared character set is often wrong
        return decode(content)


def _get_payload(part: Message) -> bytes:
    if part.is_multipart():
        unfolded = policy.default.clone(refold_source="none")
        return b"".join(inner.as_bytes(policy=unfolded) for inner in part.get_payload() if isinstance(inner, Message))
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""
