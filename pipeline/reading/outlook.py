"""Outlook's MSG format, converted to MIME so that one reader handles all mail."""

import dataclasses
import re
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime
from typing import Any

from compressed_rtf import decompress
from olefile import OleFileIO
from oxmsg import Message
from oxmsg.attachment import Attachment as MsgAttachment
from oxmsg.storage import Storage, Stream

from pipeline.reading.contents import Contents
from pipeline.reading.mail import read_mail
from pipeline.reading.text import decode

# Property ids, from [MS-OXPROPS].
_DISPLAY_TO, _DISPLAY_CC, _SENDER_NAME, _RTF_BODY, _HTML_BODY = 0x0E04, 0x0E03, 0x0C1A, 0x1009, 0x1013
_ATTACHMENT_DISPLAY_NAME, _ATTACHMENT_SHORT_NAME = 0x3001, 0x3704
_EMBEDDED_OBJECT = "__substg1.0_3701000D"
_PROPERTIES = "__properties_version1.0"
_EMBEDDED_HEADER_SIZE, _TOP_LEVEL_HEADER_SIZE = 24, 32


def read_outlook_message(ole: OleFileIO) -> Contents:
    return read_mail(_convert_to_mime(Storage.from_ole(ole)).as_bytes())


def _convert_to_mime(storage: Any) -> EmailMessage:
    source = Message(storage)
    properties = source.properties
    transport_headers = {name.lower(): value for name, value in source.message_headers.items()}
    headers = {
        "From": source.sender or properties.str_prop_value(_SENDER_NAME),
        "To": transport_headers.get("to") or properties.str_prop_value(_DISPLAY_TO),
        "Cc": transport_headers.get("cc") or properties.str_prop_value(_DISPLAY_CC),
        "Date": transport_headers.get("date") or (source.sent_date and format_datetime(source.sent_date)),
        "Subject": source.subject,
    }
    message = EmailMessage(policy.default)
    for name, value in headers.items():
        if text := " ".join(str(value or "").replace("\0", "").split()):
            # Outlook stores display names where MIME requires addresses, so these are kept as unstructured text.
            message[name if name == "Subject" else f"X-Display-{name}"] = text
    _set_body(message, source)
    for attachment_storage in storage.iter_attachment_storages():
        _add_attachment(message, attachment_storage)
    return message


def _set_body(message: EmailMessage, source: Message) -> None:
    plain_text = (source.body or "").rstrip("\0")
    try:
        html = source.html_body
    except ValueError, LookupError:  # the stated code page is wrong or unknown
        html = decode(source.properties.binary_prop_value(_HTML_BODY) or b"")
    if not html and (compressed_rtf := source.properties.binary_prop_value(_RTF_BODY)):
        from pipeline.reading.office.rtf import extract_encapsulated_html

        rtf = decompress(compressed_rtf)
        html = extract_encapsulated_html(rtf)
        if not html and not (plain_text and re.search(rb"\\fromtext", rtf[:200])):
            message.set_content(rtf, "text", "rtf")
            return
    message.set_content(plain_text)
    if html:
        message.add_alternative(html.rstrip("\0"), subtype="html")


def _add_attachment(message: EmailMessage, storage: Any) -> None:
    attachment = MsgAttachment(storage)
    fallback_names = map(attachment.properties.str_prop_value, (_ATTACHMENT_SHORT_NAME, _ATTACHMENT_DISPLAY_NAME))
    name = " ".join((attachment.file_name or next(filter(None, fallback_names), "attachment")).strip("\0").split())
    embedded = next((child for child in storage.storages if child.name == _EMBEDDED_OBJECT), None)
    if embedded and any(stream.name == _PROPERTIES for stream in embedded.streams):
        message.add_attachment(_convert_to_mime(_pad_properties_header(embedded)), filename=name)
    elif attachment.mime_type == "multipart/signed":  # the whole signed message, in MIME
        message.add_attachment(attachment.file_bytes or b"", "application", "octet-stream", filename="message.eml")
    else:  # a link or an OLE object has no bytes here, and is then reported as a gap
        message.add_attachment(attachment.file_bytes or b"", "application", "octet-stream", filename=name)


def _pad_properties_header(storage: Any) -> Any:
    """oxmsg expects the header size of a top-level message."""
    data = storage.properties_stream_bytes
    padded = data[:_EMBEDDED_HEADER_SIZE].ljust(_TOP_LEVEL_HEADER_SIZE, b"\0") + data[_EMBEDDED_HEADER_SIZE:]
    streams = [Stream(stream.path, padded) if stream.name == _PROPERTIES else stream for stream in storage.streams]
    return dataclasses.replace(storage, streams=tuple(streams))
