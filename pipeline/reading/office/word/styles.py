"""Resolves Word properties through direct formatting, styles and document defaults."""

from collections.abc import Iterator

from pipeline.reading.office.package import Element, get_attribute, get_tag

type Properties = dict[str, Element]  # by local name


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall("{*}style")
        self._by_id = {get_attribute(style, "styleId"): style for style in styles}
        self._default_ids = {
            get_attribute(style, "type"): get_attribute(style, "styleId")
            for style in styles
            if get_attribute(style, "default") in ("1", "true")
        }
        self._run_defaults = _index_properties(None if root is None else root.find("{*}docDefaults/*/{*}rPr"))
        self._cache: dict[tuple[str, str], Properties] = {}

    def iterate_chain(self, style_id: str) -> Iterator[Element]:
        """Yield the style, then each style that it is based on."""
        visited = set()
        while style_id in self._by_id and style_id not in visited:
            visited.add(style_id)
            yield self._by_id[style_id]
            style_id = get_attribute(self._by_id[style_id].find("{*}basedOn"), "val")

    def get_paragraph_style_id(self, paragraph: Element | None) -> str:
        reference = None if paragraph is None else paragraph.find("{*}pPr/{*}pStyle")
        return get_attribute(reference, "val", self._default_ids.get("paragraph", ""))

    def resolve_paragraph(self, paragraph: Element, path: str = "{*}pPr") -> Properties:
        return self.resolve_style(self.get_paragraph_style_id(paragraph), path) | _index_properties(
            paragraph.find(path)
        )

    def resolve_run(self, paragraph: Element | None, direct: Element | None) -> Properties:
        """`direct` is the `rPr` of a run or of the paragraph mark."""
        own = _index_properties(direct)
        return (
            self._run_defaults
            | self.resolve_style(self.get_paragraph_style_id(paragraph), "{*}rPr")
            | self.resolve_style(get_attribute(own.get("rStyle"), "val"), "{*}rPr")
            | own
        )

    def resolve_style(self, style_id: str, path: str) -> Properties:
        if (style_id, path) not in self._cache:
            properties: Properties = {}
            for style in self.iterate_chain(style_id):
                properties = _index_properties(style.find(path)) | properties
            self._cache[style_id, path] = properties
        return self._cache[style_id, path]


def get_integer(element: Element | None, default: int = 0, name: str = "val") -> int:
    try:
        return int(get_attribute(element, name))
    except ValueError:
        return default


def _index_properties(container: Element | None) -> Properties:
    return {} if container is None else {get_tag(child): child for child in container}
