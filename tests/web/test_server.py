"""The server's guards, its documents and its exports, over HTTP."""

import csv
import io
import json
import socket
import tarfile

import openpyxl
import pytest
from PIL import Image, ImageDraw, ImageFont

from pipeline.application.serving_publisher import DEBOUNCE_SECONDS, MAX_DELAY_SECONDS, DebouncedPublisher
from pipeline.domain.clock import SystemClock
from pipeline.web.routes import create_app
from tests.harness import Project
from tests.released.conftest import ARCHIVE
from tests.services import wait_until
from tests.web.jobs import build_pdf, serve_project


def test_every_route_needs_the_token_and_this_servers_host_and_origin(server):
    for path in [*(route.path for route in create_app(server.session).routes), "/docs", "/unknown"]:
        body = {"action": "accept"} if path.endswith("decisions") else None
        assert server.send_request(path, body=body, is_authorized=False).status == 401
        assert server.send_request(path, body=body, is_authorized=False, token="é" + server.token).status == 401
        for headers in ({"Host": "vendor.example"}, {"Origin": "http://vendor.example"}, {"Origin": "null"}):
            assert server.send_request(path, body=body, headers=headers).status == 403

    page = server.send_request("/", is_authorized=False, token=server.token, headers={"Host": "localhost:9000"})
    policy = dict(entry.split(" ", 1) for entry in page.headers["Content-Security-Policy"].split("; "))
    assert (page.status, policy["default-src"], policy["frame-ancestors"]) == (200, "'none'", "'none'")
    assert all(source.startswith("'sha256-") for source in policy["script-src"].split())
    assert "Set-Cookie" not in page.headers


def test_only_the_jobs_documents_are_served_and_never_as_a_page(vendor_project):
    html = "<html><body><script>document.title = 'ran'</script><p>Data is encrypted: yes.</p></body></html>"
    vendor_project.write("page.html", html).run()
    with serve_project(vendor_project) as server:
        download = server.send_request("/api/file", subject="page.html", document="page.html")
        assert (download.content.decode(), download.headers["Content-Type"]) == (html, "application/octet-stream")
        assert download.headers["Content-Disposition"].startswith("attachment")
        for name in ("../job.toml", str(vendor_project.path), "bolt.md"):
            assert server.send_request("/api/file", subject="page.html", document=name).status == 404
        for page in (0, 3):
            assert (
                server.send_request("/api/page-regions", subject="acme.pdf", document="acme.pdf", page=page).status
                == 404
            )


def test_a_file_that_changed_since_it_was_read_is_not_shown_and_says_so(server, vendor_project):
    names = {"subject": "acme.pdf", "document": "acme.pdf"}
    original = server.get_json("document", **names)
    assert (len(original["page_sizes"]), original["notice"]) == (2, None)

    vendor_project.write("acme.pdf", build_pdf("Cover", "Stored data is encrypted: yes, always."))

    changed = server.get_json("document", **names)
    assert changed["page_sizes"] == []
    assert "has changed since it was read" in changed["notice"]
    assert server.send_request("/api/page-image", **names, page=2, sha256=original["sha256"]).status == 409
    assert server.send_request("/api/file", **names).status == 409
    assert server.get_json("passages", **names)["passages"][-1]["text"].endswith("encrypted: no.")


def build_scan(text, skew_degrees):
    image = Image.new("L", (1200, 500), 255)
    ImageDraw.Draw(image).text((120, 300), text, 0, ImageFont.load_default(40))
    content = io.BytesIO()
    image.rotate(skew_degrees, Image.Resampling.BICUBIC, fillcolor=255).save(content, "PNG")
    return content.getvalue()


def test_a_highlight_covers_the_ink_of_its_passage_on_rotated_pages_and_on_a_skewed_scan(vendor_project):
    text = "Stored customer data is encrypted: yes."
    files = {f"rotated-{angle}.pdf": build_pdf(text, rotation=angle) for angle in (0, 90, 180)}
    files["scan.png"] = build_scan(text, 3)
    for name, content in files.items():
        vendor_project.write(name, content)
    vendor_project.run()

    with serve_project(vendor_project) as server:
        for name in files:
            names = {"subject": name, "document": name}
            sha256 = server.get_json("document", **names)["sha256"]
            image = Image.open(
                io.BytesIO(server.send_request("/api/page-image", **names, page=1, sha256=sha256).content)
            )
            ink_box = image.convert("L").point(lambda value: 255 * (value < 128)).getbbox()
            (region,) = server.get_json("page-regions", **names, page=1)
            xs, ys = zip(*(corner for polygon in region["polygons"] for corner in polygon), strict=True)
            highlight_box = (
                min(xs) * image.width,
                min(ys) * image.height,
                max(xs) * image.width,
                max(ys) * image.height,
            )
            assert highlight_box == pytest.approx(ink_box, abs=20), name


def test_a_view_is_exported_with_the_decisions_made_since_the_publication(server):
    assert server.submit_decision("bolt.md", "backups", "correct", corrected_answer="=Dublin").status == 200
    view = {"question": ["retention", "backups"], "sort": "-answer.retention"}

    text = server.send_request("/api/export", format="csv", **view).content.decode("utf-8-sig")
    sheet = openpyxl.load_workbook(io.BytesIO(server.send_request("/api/export", format="xlsx", **view).content)).active

    header, bolt, acme = csv.reader(text.splitlines())
    suffixes = ("", ": outcome", ": status", ": flags")
    assert header[2:] == [f"{name}{suffix}" for name in view["question"] for suffix in suffixes]
    assert bolt == ["bolt.md", "0.5", "90 days", "fail", "supported", "new", "'=Dublin", "", "corrected", "new"]
    assert acme[2:] == ["30 days", "pass", "supported", "new", "", "", "not_found", "new"]
    assert [cell.value for cell in sheet[2]] == ["bolt.md", 0.5, *bolt[2:6], "=Dublin", None, "corrected", "new"]
    assert sheet["G2"].data_type == "s"


def test_bad_requests_name_their_cause(server):
    responses = {
        "a number": server.send_request("/api/rows", **{"min.retention": "soon"}),
        "limit": server.send_request("/api/rows", limit=0),
        "no question": server.send_request("/api/values", question="unknown"),
        "action": server.submit_decision("acme.pdf", "encrypted", "approve"),
        "maybe": server.submit_decision("acme.pdf", "encrypted", "correct", corrected_answer="maybe"),
    }

    for cause, response in responses.items():
        assert response.status == 422
        assert cause in json.loads(response.content)["message"]


def test_a_publication_after_an_edit_of_the_job_uses_the_edited_job(server, vendor_project):
    vendor_project.questions[1]["expect"] = "<= 120 days"
    vendor_project.configure()

    assert server.get_finding("bolt.md", "retention")["question"]["expect"] == "<= 120 days"
    server.submit_decision("acme.pdf", "encrypted", "accept")
    wait_until(lambda: server.get_json("setup")["questions"][1]["expect"] == "<= 120 days")
    assert vendor_project.findings()["bolt.md", "retention"]["outcome"] == "pass"


def test_serve_refuses_a_job_that_has_not_run_and_a_port_in_use(vendor_project):
    assert "Run the job first" in vendor_project.cli("serve", "--no-browser", expect=2)["message"]

    vendor_project.run()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = vendor_project.cli("serve", "--no-browser", "--port", listener.getsockname()[1], expect=2)
    assert "another --port" in result["message"]


def test_a_job_that_the_released_version_published_is_served_and_reviewed(tmp_path, service):
    project = Project(tmp_path / "job_v1", service)
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(project.root, filter="data")

    with serve_project(project) as server:
        assert server.get_json("overview")["subjects"]
        assert len(server.get_json("questions")) == len(server.get_json("setup")["questions"])
        item = server.get_json("queue", status="supported", review="none")["items"][0]
        assert server.submit_decision(item["subject"], item["question_id"], "reject").status == 200
        assert item["subject"] in [row["name"] for row in server.get_json("rows", review="rejected")["rows"]]


def test_a_large_job_is_published_in_another_process(server, vendor_project, monkeypatch):
    monkeypatch.setattr("pipeline.application.serving_publisher.MIN_SUBPROCESS_FINDINGS", 0)
    run_id = server.get_json("setup")["run_id"]

    server.submit_decision("acme.pdf", "encrypted", "accept")

    wait_until(lambda: server.get_json("setup")["run_id"] != run_id)
    assert vendor_project.findings()["acme.pdf", "encrypted"]["review"] == "accepted"


def test_a_publication_waits_for_a_pause_but_not_indefinitely():
    publisher = DebouncedPublisher(SystemClock())
    assert [publisher.is_due(1, now) for now in (0, DEBOUNCE_SECONDS / 2, DEBOUNCE_SECONDS)] == [False, False, True]

    publisher = DebouncedPublisher(SystemClock())
    assert next(second for second in range(1000) if publisher.is_due(second, second)) == MAX_DELAY_SECONDS
