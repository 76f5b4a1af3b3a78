"""A Claude engine and its tasks, without a job file."""

import io
from dataclasses import replace
from pathlib import Path

import orjson

from pipeline.application.engine_factory import build_engine
from pipeline.domain.documents import Passage, Passages, Reading, pack
from pipeline.domain.job import Job
from pipeline.domain.questions import Question
from pipeline.domain.tasks import Ask, Check, CheckItem, Quote, Source
from simulator import SimClock

SONNET, HAIKU = "claude-sonnet-5-6", "claude-haiku-5-5"
QUESTION = Question(id="retention", question="How long is data kept? [retention]", type="number")
JOB = Job(name="job", path=Path("job.toml"), documents="", questions=(QUESTION,), output="", state=Path("state"))
CHECK = Check(model=HAIKU, items=(CheckItem(question=QUESTION, text="30 days", quotes=(Quote(text="30 days"),)),))


def create_engine(**settings):
    return build_engine(replace(JOB, **settings), None, SimClock())


def create_source(*texts, page_images=()):
    passages = [Passage(text, index, index + 1, page=index + 1) for index, text in enumerate(texts)]
    packed = pack(Reading(passages=passages, page_images=page_images))
    return Source(
        key="source", title="policy.pdf", passages=Passages(packed.passages), passage_indexes=range(len(texts))
    )


ASK = Ask(stage="ask", model=SONNET, questions=(QUESTION,), sources=(create_source("Retention: 30 days."),))


def encode_params(engine, task=ASK):
    return orjson.loads(engine.codec.encode_request(task).body)


def send_task(engine, task=ASK):
    return engine.get_client().send_request(engine.codec.encode_request(task))


def create_batch(engine, task=ASK):
    batch_client, request = engine.get_client().batch_client, engine.codec.encode_request(task)
    return batch_client.create_batch(io.BytesIO(b"".join(batch_client.encode_item(id_, request) for id_ in "ab")))
