"""Requests in the service's wire format, and the shortest way to run them through the SDK."""

import base64
import io

import anthropic
from reportlab.pdfgen.canvas import Canvas

SONNET, HAIKU = "claude-sonnet-5-6", "claude-haiku-5-5"
CITED = {"citations": {"enabled": True}}
PASSAGES = ("Welcome to the policy. ", "Retention: 30 days. ", "Region: Europe. ")
SCHEMA = {"type": "object", "properties": {"verdicts": {"type": "array"}}, "additionalProperties": False}


def connect(service, key="sk-dummy"):
    return anthropic.Anthropic(base_url=service.url, api_key=key, max_retries=0)


def text(words):
    return {"type": "text", "text": words}


def content_document(*passages):
    return {"type": "document", "source": {"type": "content", "content": [text(p) for p in passages]}, **CITED}


def text_document(data):
    return {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": data}, **CITED}


def pdf_bytes(*pages, encrypt=None):
    canvas = Canvas(file := io.BytesIO(), encrypt=encrypt)
    for page in pages:
        canvas.drawString(72, 720, page)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def pdf_document(data):
    source = {"type": "base64", "media_type": "application/pdf", "data": base64.b64encode(data).decode()}
    return {"type": "document", "source": source, **CITED}


def search_result(*passages):
    return {"type": "search_result", "source": "s", "title": "t", "content": [text(p) for p in passages], **CITED}


def questions(*ids):
    return text("\n".join(f'<question id="{id}">What is the [{id}]?</question>' for id in ids))


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def ask(*documents, ids=("retention",), **params):
    documents = documents or [content_document(*PASSAGES)]
    return {"model": SONNET, "max_tokens": 4000, "messages": [user(*documents, questions(*ids))], **params}


def ask_through_tool(*results, after=None):
    use = {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "search", "input": {}}]}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": list(results)}
    return ask(messages=[user(text("Search.")), use, user(result, after or questions("retention"))])


def check(prompt="Judge.", schema=SCHEMA, **params):
    output = {"format": {"type": "json_schema", "schema": schema}}
    return ask(messages=[user(text(prompt))], output_config=output) | params


def numbered(count):
    return [ask(content_document(f"Retention: {i} days.")) for i in range(count)]


def create(client, requests):
    entries = [{"custom_id": f"r{i}", "params": params} for i, params in enumerate(requests)]
    return client.messages.batches.create(requests=entries)


def results(client, batch):
    return {line.custom_id: line.result for line in client.messages.batches.results(batch.id)}


def send(client, params):
    """The raw reply to params that the SDK's signature might not let through."""
    return client.post("/v1/messages", body=params, cast_to=object)


def prose(message):
    return "".join(block.get("text", "") for block in message["content"])


def citations(message):
    return [citation for block in message["content"] for citation in block.get("citations", ())]
