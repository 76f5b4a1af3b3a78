"""The URLs and stream framing of Bedrock, Vertex and Foundry, which differ from Anthropic's."""

import base64
import re
import struct
import zlib
from typing import NamedTuple
from urllib.parse import unquote

import orjson

from simulator.errors import Json

_BEDROCK_PATH = re.compile(r"/model/(?P<model>[^/]+)/invoke(?P<stream>-with-response-stream)?")
_VERTEX_PATH = re.compile(
    r"/v1/projects/[^/]+/locations/(?P<region>[^/]+)/publishers/anthropic/models/(?P<model>[^/:]+)"
    r":(?:rawPredict|streamRawPredict)"
)
_BEDROCK_MODEL_ID = re.compile(r"(?P<region>[a-z-]+)\.anthropic\.(?P<model>.+?)(?:-v\d+:\d+)?")
_GOOGLE_CLOUD_PREFIX = re.compile(r"^/v1/projects/[^/]+/locations/[^/]+/workspaces/[^/]+/invoke")
_STRING_HEADER_TYPE = 7


class CloudCall(NamedTuple):
    """A Messages call whose URL holds some of its params."""

    provider: str
    params: Json
    is_regional: bool


def parse_cloud_call(path: str) -> CloudCall | None:
    if match := _BEDROCK_PATH.fullmatch(path):
        model_id = _BEDROCK_MODEL_ID.fullmatch(unquote(match["model"]))
        # Bedrock serves current models only through an inference profile, so any other id is unknown.
        model = model_id["model"] if model_id else f"bedrock:{unquote(match['model'])}"
        params = {"model": model} | ({"stream": True} if match["stream"] else {})
        return CloudCall("bedrock", params, not model_id or model_id["region"] != "global")
    if match := _VERTEX_PATH.fullmatch(path):
        return CloudCall("vertex", {"model": unquote(match["model"]).replace("@", "-")}, match["region"] != "global")
    return None


def get_anthropic_path(path: str) -> str:
    """Return the first-party path that `path` stands for."""
    if path == "/anthropic/v1/messages" or parse_cloud_call(path):
        return "/v1/messages"
    return _GOOGLE_CLOUD_PREFIX.sub("", path)


def encode_bedrock_event(event: Json) -> bytes:
    """Frame one streaming event in the binary `application/vnd.amazon.eventstream` format."""
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name, _STRING_HEADER_TYPE, len(value), value)
        for name, value in ((b":event-type", b"chunk"), (b":message-type", b"event"))
    )
    payload = orjson.dumps({"bytes": base64.b64encode(orjson.dumps(event)).decode()})
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
