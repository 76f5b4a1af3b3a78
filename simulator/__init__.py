"""A stand-in for Anthropic's Messages and Message Batches API, for tests and benchmarks. See docs/simulator.md."""

from simulator.clock import RealClock, SimClock
from simulator.documents import Document, Unit
from simulator.erring import ErringAnswerer
from simulator.errors import ApiError
from simulator.keywords import KeywordAnswerer
from simulator.labels import LabelAnswerer
from simulator.meter import Bill
from simulator.models import Limits
from simulator.replies import NOT_STATED, Answer, build_table_answer
from simulator.request import Claim, Question, Quote, Request
from simulator.server import Exchange, Hangup
from simulator.service import BATCH_ROUTES, Simulator

__all__ = [
    "BATCH_ROUTES",
    "NOT_STATED",
    "Answer",
    "ApiError",
    "Bill",
    "Claim",
    "Document",
    "ErringAnswerer",
    "Exchange",
    "Hangup",
    "KeywordAnswerer",
    "LabelAnswerer",
    "Limits",
    "Question",
    "Quote",
    "RealClock",
    "Request",
    "SimClock",
    "Simulator",
    "Unit",
    "build_table_answer",
]
