"""The page and its JSON API."""

from datetime import date
from pathlib import PurePosixPath
from typing import Annotated, Literal
from urllib.parse import quote

import orjson
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field

from pipeline.application.reviewing import FindingChangedError, PassageReference, ReviewRequest
from pipeline.application.serving import DocumentUnavailableError, NotFoundError, NotPublishedError, ReviewSession, View
from pipeline.domain.reviews import Decision
from pipeline.errors import CitebatchError, UsageError

# The first class that matches gives the status. Any other error, such as a full disk, is 500.
_ERROR_STATUSES: dict[type[Exception], int] = {
    FindingChangedError: 409,
    DocumentUnavailableError: 409,
    NotFoundError: 404,
    NotPublishedError: 503,
    UsageError: 422,
}


class DecisionBody(BaseModel):
    subject: str
    question_id: str
    fingerprint: str
    reviewer: str = Field(max_length=100)
    action: Decision
    corrected_answer: str = Field("", max_length=20_000)
    corrected_rows: list[dict[str, str]] = Field([], max_length=10_000)
    passages: list[PassageReference] = Field([], max_length=100)
    note: str = Field("", max_length=20_000)
    expires_on: date | None = None


def create_app(session: ReviewSession) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_exception_handler(CitebatchError, _handle_error)
    app.add_exception_handler(RequestValidationError, _handle_error)
    _add_finding_routes(app, session)
    _add_document_routes(app, session)
    return app


def _add_finding_routes(app: FastAPI, session: ReviewSession) -> None:
    @app.get("/")
    def get_page() -> Response:
        return Response(session.render_page(), media_type="text/html")

    @app.get("/api/setup")
    def get_setup() -> Response:
        return _encode_json(session.get_setup())

    @app.get("/api/status")
    def get_status() -> Response:
        return _encode_json(session.get_status())

    @app.get("/api/overview")
    def get_overview() -> Response:
        return _encode_json(session.get_overview())

    @app.get("/api/questions")
    def get_question_summaries() -> Response:
        return _encode_json(session.get_question_summaries())

    @app.get("/api/values")
    def get_values(question: str) -> Response:
        return _encode_json(session.count_values(question))

    @app.get("/api/rows")
    def get_rows(
        request: Request, offset: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 100
    ) -> Response:
        return _encode_json(session.query_rows(_parse_view(request), offset=offset, limit=limit))

    @app.get("/api/queue")
    def get_queue(request: Request, limit: Annotated[int, Query(ge=1, le=100_000)] = 100) -> Response:
        return _encode_json(session.query_queue(_parse_view(request), limit=limit))

    @app.get("/api/export")
    def export_view(
        request: Request, file_format: Annotated[Literal["csv", "xlsx"], Query(alias="format")]
    ) -> Response:
        return _encode_download(session.export_view(_parse_view(request), file_format), f"view.{file_format}")

    @app.get("/api/subject")
    def get_subject(subject: str) -> Response:
        return _encode_json(session.get_subject(subject))

    @app.post("/api/decisions")
    def submit_decision(body: DecisionBody) -> Response:
        return _encode_json(session.submit_decision(ReviewRequest(**dict(body))))


def _add_document_routes(app: FastAPI, session: ReviewSession) -> None:
    documents = session.documents

    @app.get("/api/document")
    def get_document(subject: str, document: str) -> Response:
        return _encode_json(documents.describe_document(subject, document))

    @app.get("/api/passages")
    def get_passages(subject: str, document: str, start: int = 0) -> Response:
        return _encode_json(documents.list_passages(subject, document, start))

    @app.get("/api/search")
    def search_passages(subject: str, text: str) -> Response:
        return _encode_json(documents.search_passages(subject, text))

    @app.get("/api/page-regions")
    def get_page_regions(subject: str, document: str, page: int) -> Response:
        return _encode_json(documents.list_page_regions(subject, document, page))

    @app.get("/api/page-image")
    def get_page_image(subject: str, document: str, page: int, sha256: str) -> Response:
        # The URL names the content by `sha256`, so the browser may cache it.
        image = documents.render_page(subject, document, page, sha256=sha256)
        return Response(image, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})

    @app.get("/api/file")
    def get_file(subject: str, document: str) -> Response:
        return _encode_download(documents.read_file(subject, document), PurePosixPath(document).name)


def _parse_view(request: Request) -> View:
    return {key: request.query_params.getlist(key) for key in request.query_params}


def _encode_json(value: object, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type="application/json")


def _encode_download(content: bytes, file_name: str) -> Response:
    """The browser saves the content and never renders it, so a document's HTML cannot run on this origin."""
    disposition = f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"
    return Response(content, media_type="application/octet-stream", headers={"Content-Disposition": disposition})


def _handle_error(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return _encode_json(
            {"message": " ".join(f"{entry['loc'][-1]}: {entry['msg']}." for entry in error.errors())}, 422
        )
    status = next((status for error_type, status in _ERROR_STATUSES.items() if isinstance(error, error_type)), 500)
    return _encode_json({"message": str(error)}, status)
