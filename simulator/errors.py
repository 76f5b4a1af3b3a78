"""The service's errors, which are the same over HTTP and in a line of batch results."""

from typing import Any

Json = dict[str, Any]

TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        message: str | None = None,
        *,
        code: str | None = None,
        type: str | None = None,
        retry_after: float | None = None,
        should_retry: bool | None = None,
    ) -> None:
        self.status = status
        self.type = type or TYPES.get(status, "api_error")
        self.message = message or self.type.replace("_", " ").capitalize()
        self.code = code
        self.retry_after = retry_after
        self.should_retry = should_retry  # the `x-should-retry` header
        super().__init__(self.message)

    def body(self, request_id: str | None = None) -> Json:
        details = {"error_code": self.code} if self.code else None
        error = {"type": self.type, "message": self.message, "details": details}
        return {"type": "error", "error": error, "request_id": request_id}


def require(condition: object, message: str) -> None:
    if not condition:
        raise ApiError(400, message)


OVERLOADED = ApiError(529, "Overloaded")
RATE_LIMITED = ApiError(429, "This request would exceed your rate limit.", retry_after=1)
SERVER_ERROR = ApiError(500, "Internal server error")
LOW_CREDIT = ApiError(
    400,
    "Your credit balance is too low to access the Anthropic API. "
    "Please go to Plans & Billing to upgrade or purchase credits.",
)
SPEND_LIMIT = ApiError(400, "You have reached your specified API usage limits.")
TIER_CAP = ApiError(429, "You have reached your API usage limits.", code="enforced_spend_limit_reached")
CONTRACT_CAP = ApiError(429, "The contract's limit was reached.", code="contract_spend_limit_reached")
GEO_REQUIRED = ApiError(400, "The workspace has no default geo.", code="inference_geo_required")
KEY_DISABLED = ApiError(400, "The workspace's encryption key is disabled.", code="cmek_key_disabled")
UPLOAD_TIMEOUT = ApiError(400, "The request body arrived too slowly.", code="request_body_timeout")
TOO_MUCH_TEXT = ApiError(400, "The documents hold too much text.", code="document_text_limit_exceeded")
TOO_MANY_VALUES = ApiError(400, "The request holds too many values.", code="request_json_values_limit_exceeded")
PDF_NOT_PROCESSED = ApiError(400, "Could not process PDF")
