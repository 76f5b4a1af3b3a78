"""A small job for the simulator, and a client for a server on it."""

import io
import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlencode, urlsplit

from reportlab.pdfgen.canvas import Canvas

from pipeline.application.serving import open_session
from pipeline.web.server import start_server

QUESTIONS = [
    {
        "id": "encrypted",
        "question": "Encrypted? [encrypted]",
        "type": "yes_no",
        "expect": "yes",
        "severity": "critical",
    },
    {"id": "retention", "question": "Kept for? [retention]", "type": "number", "expect": "<= 30 days"},
    {"id": "backups", "question": "Where are backups kept? [backups]"},
    {"id": "fees", "question": "Which fees? [fee]", "type": "table", "columns": "name|amount:number"},
]
BOLT_POLICY = """# Policy

The period of retention: 90 days.

## Security

Stored data is encrypted: yes.

## Continuity

Snapshots are held in Dublin.

## Prices

The first fee: Setup | $5,000.

## Subscription

The second fee: Licence | $12,500.
"""


class InlineWorkers:
    def map(self, function, items):
        return ((item, function(item)) for item in items)

    def close(self):
        pass


def build_pdf(*page_texts, rotation=0):
    """Each text is drawn at (72, 500) on a page of 600 by 800 points."""
    content = io.BytesIO()
    canvas = Canvas(content, pagesize=(800, 600) if rotation % 180 else (600, 800), invariant=True)
    for text in page_texts:
        canvas.setPageRotation(rotation)
        canvas.drawString(72, 500, text)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def write_vendor_job(project):
    """The queue starts with acme's `encrypted` and then bolt's `retention`, which are the two failures."""
    project.configure([dict(question) for question in QUESTIONS], second_read=False)
    project.write("acme.pdf", build_pdf("The period of retention: 30 days.", "Stored data is encrypted: no."))
    return project.write("bolt.md", BOLT_POLICY)


class ServerClient:
    def __init__(self, url, session):
        self.url = url
        self.session = session
        self.address = urlsplit(url).netloc
        self.token = parse_qs(urlsplit(url).query)["token"][0]

    def send_request(self, path, *, body=None, headers=(), is_authorized=True, **parameters):
        """Return the response, with its body in `content`."""
        all_headers = {"Content-Type": "application/json"}
        all_headers |= {"Authorization": f"Bearer {self.token}"} if is_authorized else {}
        target = f"{path}?{urlencode(parameters, doseq=True)}"
        with closing(HTTPConnection(self.address)) as connection:
            method = "GET" if body is None else "POST"
            connection.request(method, target, body and json.dumps(body), all_headers | dict(headers))
            response = connection.getresponse()
            response.content = response.read()
        return response

    def get_json(self, name, **parameters):
        response = self.send_request(f"/api/{name}", **parameters)
        assert response.status == 200, response.content
        return json.loads(response.content)

    def get_finding(self, subject, question_id):
        findings = self.get_json("subject", subject=subject)["findings"]
        return next(finding for finding in findings if finding["question_id"] == question_id)

    def submit_decision(self, subject, question_id, action, **fields):
        fingerprint = self.get_finding(subject, question_id)["review_state"]["fingerprint"]
        body = {"subject": subject, "question_id": question_id, "fingerprint": fingerprint, "reviewer": "legal"}
        return self.send_request("/api/decisions", body=body | {"action": action} | fields)


@contextmanager
def serve_project(project):
    clock = project.service.clock
    with open_session(project.path, clock) as session, start_server(session, host="127.0.0.1", port=0) as url:
        yield ServerClient(url, session)
