"""The parts of a DOCX, XLSX or PPTX file, and the links between them.

Tags are matched in any namespace, because "strict" files use other ones for the same things.
"""

import io
import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from pipeline.domain.documents import ReadingGap
from pipeline.reading import gaps
from pipeline.reading.archive import extract_entry
from pipeline.reading.contents import Attachment
from pipeline.reading.gaps import UnreadableError

type Element = Any  # lxml has no type annotations

_PARSER_OPTIONS = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
_EMBEDDED_KINDS = ("image", "package", "oleObject", "aFChunk")
_SEPARATELY_READ_KINDS = ("header", "footer", "slide", "drawing", "diagramLayout", "diagramQuickStyle", "diagramColors")


class Link(NamedTuple):
    kind: str
    part: str


def get_tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def get_attribute(element: Element | None, name: str, default: str = "") -> str:
    """Return the attribute with this local name, in any namespace."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), default)


def get_link_ids(element: Element) -> list[str]:
    """Return the relationship ids that `element` and its descendants use, in document order."""
    return list(dict.fromkeys(map(str, element.xpath(".//@*[contains(namespace-uri(), '/relationships')]"))))


def is_on(switch: Element | None) -> bool:
    return switch is not None and get_attribute(switch, "val") not in ("0", "false", "off")


def remove_element(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def _is_generated_text(run: Element) -> bool:
    """An equation is converted to LaTeX, and a slide number or chart field stores only a name_prefixholder."""
    return "/math" in run.tag or get_tag(run.getparent()) == "fld"


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in archive.infolist()}
        self._extracted_parts: set[str] = set()

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._entries

    def list_parts(self) -> list[str]:
        return [entry.filename.replace("\\", "/") for entry in self._entries.values()]

    def read(self, part: str) -> bytes:
        if part not in self:
            raise UnreadableError(gaps.create_damaged_gap(f"Its part {part} is missing."))
        return extract_entry(self._archive, self._entries[part.lower()])

    def parse_xml(self, part: str) -> Element:
        content = self.read(part)
        if part.endswith(".vml"):
            content = content.replace(b"<br>", b" ")  # Excel never closes it
        root = etree.fromstring(content, etree.XMLParser(**_PARSER_OPTIONS))
        for fallback in list(root.iter("{*}Fallback")):
            if any(len(choice) for choice in fallback.itersiblings(preceding=True)):
                remove_element(fallback)  # it duplicates the choice for older programs
        return root

    def repack(self, rewritten: Mapping[str, Element | bytes], parts: list[str]) -> bytes:
        """Return a ZIP file of `parts`, with those in `rewritten` replaced."""
        new = {
            part.lower(): root if isinstance(root, bytes) else etree.tostring(root) for part, root in rewritten.items()
        }
        packed = io.BytesIO()
        with ZipFile(packed, "w") as archive:
            for part in parts:
                archive.writestr(part, new.get(part.lower()) or self.read(part))
        return packed.getvalue()

    def stream_elements(self, part: str, tag: str, callback: Callable[[Element], None]) -> Element:
        """Pass each `tag` element to `callback`, then clear it to save memory. Returns the remaining tree."""
        elements = etree.iterparse(io.BytesIO(self.read(part)), tag=tag, **_PARSER_OPTIONS)
        for _, element in elements:
            callback(element)
            element.clear()
        return elements.root

    def get_links(self, part: str) -> dict[str, Link]:
        """Return the internal relationships of `part` by id."""
        directory, name = posixpath.split(part)
        relationships_part = posixpath.join(directory, "_rels", f"{name}.rels")
        return {
            link.get("Id"): Link(
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", directory, unquote(link.get("Target", "")))).lstrip("/"),
            )
            for link in (self.parse_xml(relationships_part) if relationships_part in self else ())
            if link.get("TargetMode") != "External"
        }

    def get_linked_parts(self, part: str, *kinds: str) -> list[str]:
        return [link.part for link in self.get_links(part).values() if link.kind in kinds]

    def collect_text_runs(self, part: str, root: Element) -> Iterator[str]:
        """Yield every text run of `root` and of the parts that it displays, whatever markup surrounds it."""
        yield from (run.text for run in root.iter("{*}t") if run.text and not _is_generated_text(run))
        links = self.get_links(part)
        for link in (links[link_id] for link_id in get_link_ids(root) if link_id in links):
            if link.kind not in _SEPARATELY_READ_KINDS and link.part.endswith(".xml") and link.part in self:
                yield from (
                    run.text or "" for run in self.parse_xml(link.part).iter("{*}t") if not _is_generated_text(run)
                )

    def check_controls(self, part: str) -> tuple[ReadingGap, ...]:
        if not self.get_linked_parts(part, "control"):
            return ()
        return (gaps.create_unsupported_gap("The values of its ActiveX controls are not read.", "Print it to PDF."),)

    def extract_embedded(self, part: str, root: Element, name_prefix: str = "") -> Iterator[Attachment]:
        """The pictures and files that `root` shows, each once in the whole package. Their bytes are read lazily."""
        # The picture of an embedded file is its icon or preview, and an SVG comes with a PNG of itself.
        previews = root.xpath(
            ".//*[local-name()='object' or local-name()='oleObj'][not(*[@Type='Link'] or *[local-name()='link'])]"
            "//*[local-name()='imagedata' or local-name()='blip'] | .//*[local-name()='svgBlip']"
        )
        links, skipped_ids = self.get_links(part), {name for preview in previews for name in get_link_ids(preview)}
        displayed_links = [links[name] for name in get_link_ids(root) if name in links and name not in skipped_ids]
        new = list(dict.fromkeys(link.part for link in displayed_links if link.kind in _EMBEDDED_KINDS))
        new = [inner for inner in new if inner not in self._extracted_parts]
        self._extracted_parts.update(new)
        return (
            Attachment(
                posixpath.join(name_prefix, posixpath.basename(inner)),
                self.read(inner) if inner in self else gaps.create_damaged_gap("It is missing from the file."),
                is_hidden=name_prefix.endswith("(hidden)"),
            )
            for inner in new
        )
