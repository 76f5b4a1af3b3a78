"""The models on offer, their prices, and the limits of the service."""

from dataclasses import dataclass

from simulator.errors import Json

EFFORTS = ("low", "medium", "high", "xhigh", "max")
_CAPABILITIES = ("batch", "citations", "image_input", "pdf_input", "structured_outputs")
THINKING_TYPES = ("adaptive", "between_tools", "disabled", "enabled")


@dataclass(kw_only=True)
class Limits:
    batch_requests: int = 100_000
    batch_bytes: int = 256_000_000
    request_bytes: int = 128_000_000
    queued_requests: int = 200_000
    calls_per_minute: int | None = None  # of batch calls; off, since a simulated minute may never end
    context_tokens: int | None = None  # None: the model's own, which is what `GET /v1/models` reports
    pdf_pages: int | None = None  # None: the model's own
    images: int = 100
    upload_timeout_bytes: int | None = None  # a larger create fails with `request_body_timeout`
    expiry_seconds: float = 24 * 3600
    archive_seconds: float = 29 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Model:
    """Prices are dollars per million tokens, in real time."""

    input_price: float
    output_price: float
    cache_read_factor: float
    thinking: tuple[str, ...] = ("adaptive",)
    takes_effort: bool = True
    takes_prefill: bool = False
    takes_forced_tool: bool = True
    takes_unknown_schema_keywords: bool = True
    context_tokens: int = 1_000_000
    output_tokens: int = 128_000
    pdf_pages: int = 600
    least_cached_tokens: int = 512
    long_prompt_tokens: int | None = None  # past this, the whole request costs five times as much
    dated_id: str | None = None
    default_effort: str = "medium"
    lifecycle: str = "active"
    retires_at: str | None = None
    unsupported: tuple[str, ...] = ()  # names of capabilities, or effort levels

    def describe(self, model_id: str) -> Json:
        def support(supported: bool) -> Json:
            return {"supported": supported}

        return {
            "type": "model",
            "id": self.dated_id or model_id,
            "display_name": model_id.replace("-", " ").title(),
            "created_at": "1970-01-01T00:00:00Z",
            "lifecycle": self.lifecycle,
            "retires_at": self.retires_at,
            "max_input_tokens": self.context_tokens,
            "max_tokens": self.output_tokens,
            "capabilities": {
                **{name: support(name not in self.unsupported) for name in _CAPABILITIES},
                **dict.fromkeys(("async_tools", "code_execution", "context_management"), support(False)),
                "server_tools": support(False) | dict.fromkeys(("code_execution", "web_search"), support(False)),
                "effort": support(self.takes_effort)
                | {level: support(self.takes_effort and level not in self.unsupported) for level in EFFORTS},
                "thinking": support(True) | {"types": {t: support(t in self.thinking) for t in THINKING_TYPES}},
            },
        }


_HAIKU_4_5 = Model(
    1,
    5,
    0.1,
    thinking=("enabled", "disabled"),
    takes_effort=False,
    takes_prefill=True,
    context_tokens=200_000,
    output_tokens=64_000,
    pdf_pages=100,
    least_cached_tokens=4096,
    dated_id="claude-haiku-4-5-20251001",
)

MODELS = {
    "claude-sonnet-5-6": Model(2, 10, 0.05, takes_unknown_schema_keywords=False),
    "claude-opus-5-6": Model(4, 20, 0.05, takes_unknown_schema_keywords=False),
    "claude-opus-5-5": Model(4, 20, 0.05, takes_forced_tool=False),
    "claude-sonnet-5-5": Model(
        2, 10, 0.05, thinking=("adaptive", "between_tools"), takes_forced_tool=False, default_effort="high"
    ),
    "claude-haiku-5-5": Model(0.10, 0.50, 0.1, thinking=("adaptive", "disabled"), long_prompt_tokens=100_000),
    "claude-fable-5-2": Model(8, 40, 0.025, takes_forced_tool=False, default_effort="high"),
    "claude-haiku-4-5": _HAIKU_4_5,
    "claude-haiku-4-5-20251001": _HAIKU_4_5,
}
