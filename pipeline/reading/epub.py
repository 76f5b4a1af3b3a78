"""EPUB: the web pages of its spine, in order, with its style sheets."""

import posixpath
from dataclasses import replace
from urllib.parse import unquote

from pipeline.domain.documents import Reading
from pipeline.reading import gaps
from pipeline.reading.contents import Attachment, Contents, join_readings
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.office.package import Package
from pipeline.reading.text import decode
from pipeline.reading.webpage.page import read_web_page

_CONTAINER = "META-INF/container.xml"


def read_epub(package: Package) -> Contents:
    if "META-INF/rights.xml" in package or "META-INF/sinf.xml" in package:
        raise UnreadableError(gaps.create_encrypted_gap("The file is protected by rights management."))
    manifest_part = package.parse_xml(_CONTAINER).find(".//{*}rootfile").get("full-path")
    manifest = package.parse_xml(manifest_part)
    parts, media_types = {}, {}
    for item in manifest.iter("{*}item"):
        part = posixpath.normpath(posixpath.join(posixpath.dirname(manifest_part), unquote(item.get("href", ""))))
        parts[item.get("id")] = part
        media_types[part] = item.get("media-type", "") if part in package else ""
    sheets = [decode(package.read(part)) for part, media_type in media_types.items() if media_type == "text/css"]
    chapters = [
        read_web_page(decode(package.read(parts[reference.get("idref")])), linked_sheets=sheets).own
        for reference in manifest.iter("{*}itemref")
    ]
    reading = join_readings([Reading(), *chapters])
    images = (
        Attachment(posixpath.basename(part), package.read(part))
        for part, media_type in media_types.items()
        if media_type.startswith("image/") and "svg" not in media_type
    )
    return Contents(replace(reading, notes=tuple(dict.fromkeys(reading.notes))), images)
