"""The part of JSON Schema that structured output accepts."""

from collections.abc import Iterator

from simulator.errors import Json, require

MOST_OPTIONAL, MOST_UNIONS = 24, 16

_REFUSED = {
    *("oneOf", "not", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "maxItems", "minProperties", "maxProperties"),
}
_ALLOWED = {
    *("type", "properties", "required", "additionalProperties", "items", "minItems", "enum", "const", "anyOf"),
    *("allOf", "$ref", "$defs", "definitions", "default", "format", "pattern", "title", "description", "$schema"),
}


def check_schema(schema: Json, *, unknown_keywords: bool) -> None:
    optional = unions = 0
    for node in _nodes(schema, schema, ()):
        for keyword in node:
            allowed = keyword in _ALLOWED or (unknown_keywords and keyword not in _REFUSED)
            _require(allowed, f"'{keyword}' is not supported")
        _require(node.get("minItems", 0) in (0, 1), "'minItems' values other than 0 or 1 are not supported")
        constants = [*node.get("enum", ()), node.get("const")]
        _require(not any(isinstance(value, dict | list) for value in constants), "'enum' and 'const' must be scalar")
        if node.get("type") == "object" or "properties" in node:
            _require(node.get("additionalProperties") is False, "'additionalProperties' must be set to false")
        for name, child in node.get("properties", {}).items():
            optional += name not in node.get("required", ())
            unions += "anyOf" in child or isinstance(child.get("type"), list)
    _require(optional <= MOST_OPTIONAL, f"more than {MOST_OPTIONAL} optional properties")
    _require(unions <= MOST_UNIONS, f"more than {MOST_UNIONS} properties with union types")


def _nodes(node: Json, root: Json, followed: tuple[str, ...]) -> Iterator[Json]:
    yield node
    if reference := node.get("$ref"):
        _require(reference.startswith("#"), "only a local '$ref' is supported")
        _require(reference not in followed, "recursive schemas are not supported")
        target = root
        for step in reference.split("/")[1:]:
            target = target[step]
        yield from _nodes(target, root, (*followed, reference))
    items = [node["items"]] if "items" in node else []
    for child in (*node.get("properties", {}).values(), *items, *node.get("anyOf", ()), *node.get("allOf", ())):
        yield from _nodes(child, root, followed)


def _require(condition: bool, problem: str) -> None:
    require(condition, f"output_config.format.schema: {problem}")
