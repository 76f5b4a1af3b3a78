"""Cited evidence tables and a coverage report from a collection of documents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.api import ask, load, plan, review, run, status
    from pipeline.application.result import RunResult
    from pipeline.config.job import Job
    from pipeline.domain.questions import Question

__version__ = "0.2.0"
__all__ = ["Job", "Question", "RunResult", "ask", "load", "plan", "review", "run", "status"]

# Imported on first use, because every command and worker process imports this package.
_MODULES = {"Job": "config.job", "Question": "domain.questions", "RunResult": "application.result"}


def __getattr__(name: str) -> Any:
    if name == "errors":
        return import_module("pipeline.errors")
    if name not in __all__:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return getattr(import_module(f"pipeline.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
