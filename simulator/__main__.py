"""Runs the simulator as a process of its own, so that its CPU time is not counted as the client's."""

import argparse
import signal
import threading
from pathlib import Path

from simulator import ErringAnswerer, LabelAnswerer, Simulator


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m simulator", description="Prints its URL, then serves until stopped."
    )
    parser.add_argument("--labels", type=Path, metavar="DIR", help="answer from this labelled set, not by keyword")
    parser.add_argument("--documents", type=Path, metavar="DIR", help="the set's documents, if not in DIR/documents")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--batch-seconds", type=float, default=0)
    parser.add_argument("--messy", action="store_true", help="write replies as untidily as a model may")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--alias", nargs=2, action="append", default=[], metavar=("ID", "MODEL"), help="another model id"
    )
    parser.add_argument("--thinking-tokens", type=int, default=0, metavar="N", help="billed for each request")
    parser.add_argument("--sentence-characters", type=int, default=100, metavar="N", help="with --labels")
    errors = parser.add_argument_group("errors of claude-haiku-5-5, as shares of its cited answers")
    for name in ("--miss-rate", "--wrong-rate", "--inferred-rate"):
        errors.add_argument(name, type=float, default=0.0, metavar="SHARE")
    errors.add_argument("--question-miss-rate", nargs=2, action="append", default=[], metavar=("ID", "SHARE"))
    options = parser.parse_args()

    service = Simulator(
        port=options.port,
        batch_seconds=options.batch_seconds,
        messy=options.messy,
        seed=options.seed,
        thinking_tokens=options.thinking_tokens,
        keep_received=False,
    )
    for alias, model in options.alias:
        if model not in service.models:
            parser.error(f"--alias: {model} is none of {', '.join(service.models)}")
        service.models[alias] = service.models[model]
    if options.labels:
        try:
            service.answerer = LabelAnswerer(options.labels, options.documents, options.sentence_characters)
        except FileNotFoundError as error:
            parser.error(f"--labels needs a folder with labels.csv and evidence.csv; {error.filename} is missing")
    service.answerer = ErringAnswerer(
        service.answerer,
        miss_rate=options.miss_rate,
        miss_rates={question_id: float(share) for question_id, share in options.question_miss_rate},
        wrong_rate=options.wrong_rate,
        inferred_rate=options.inferred_rate,
        seed=options.seed,
    )

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with service:
        print(service.url, flush=True)
        stop.wait()


if __name__ == "__main__":
    main()
