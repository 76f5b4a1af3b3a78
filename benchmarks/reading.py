"""How well and how cheaply real contracts are read: python -m benchmarks.reading DATA

DATA holds the labelled sets contractnli_pdf, cuad_pdf and cuad. Times are CPU seconds, and each file is read by
both sides in turn, so that the ratios hold on a busy machine.
"""

import argparse
import csv
import gc
import io
import logging
import multiprocessing
import re
import statistics
import tempfile
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pypdf
import pypdfium2

from pipeline.domain.documents import Passage
from pipeline.reading.ocr import engine
from pipeline.reading.ocr.models import load_detector, load_recognizer
from pipeline.reading.page_images import build_page_images
from pipeline.reading.pdf import document, font_repair, read_pdf
from pipeline.reading.text import read_text

LONG_PDF_PAGES = 1200
EXCLUDED_STEPS = ("ocr", "page images")  # pypdf has no counterpart
CpuTimes = defaultdict[str, float]  # CPU seconds, by what spent them


def normalize_letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def extract_words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", unicodedata.normalize("NFKC", text).casefold()))


def time_calls[Result](function: Callable[..., Result], cpu_times: CpuTimes, name: str) -> Callable[..., Result]:
    def run(*arguments: Any) -> Result:
        if name not in EXCLUDED_STEPS:
            gc.collect(1)  # or one side would pay for the other's garbage
        started = time.process_time()
        result = function(*arguments)
        cpu_times[name] += time.process_time() - started
        return result

    return run


def extract_with_pypdf(data: bytes) -> list[str]:
    return [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages]


def extract_with_pdfium(data: bytes) -> list[str]:
    """PDFium's text with no layout and no check: what any reader built on it pays."""
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data)]


def load_evidence(directory: Path) -> dict[str, list[dict[str, str]]]:
    by_document = defaultdict(list)
    with (directory / "evidence.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            by_document[row["subject"]].append(row)
    return by_document


def is_on_named_pages(passage: Passage, pages: list[str]) -> bool:
    """Whether its words are on the pages that it names, and some on the first and on the last of them."""
    named = pages[(passage.page or 1) - 1 : passage.page_end]
    own = [normalize_letters(word) for word in extract_words(passage.text)]
    found = sum(any(word in page for page in named) for word in own)
    return found >= 0.95 * len(own) and all(any(w in page for w in own) or not own for page in (named[0], named[-1]))


def format_speeds(times: CpuTimes) -> str:
    ours, baseline = times["ours"] - sum(times[name] for name in EXCLUDED_STEPS), times["pypdf"]
    return (
        f"CPU: pypdf {baseline:.1f} s; ours {ours:.1f} s with all checks ({baseline / ours:.2f}x as fast),"
        f" plus {times['ocr']:.1f} s of OCR and {times['page images']:.1f} s of page images;"
        f" bare PDFium {baseline / times['bare']:.1f}x as fast"
    )


def measure_pdfs(directory: Path) -> CpuTimes:
    count: Counter[str] = Counter()
    cpu_times, evidence, cited, sizes = CpuTimes(float), load_evidence(directory), [], []
    for path in sorted((directory / "documents").iterdir()):
        data = path.read_bytes()
        with (
            patch.object(engine, "recognize_page", time_calls(engine.recognize_page, cpu_times, "ocr")),
            patch.object(font_repair, "_recognize_line", time_calls(font_repair._recognize_line, cpu_times, "ocr")),
            patch.object(document, "build_page_images", time_calls(build_page_images, cpu_times, "page images")),
        ):
            reading = time_calls(read_pdf, cpu_times, "ours")(data)
        sizes += [len(passage.text) for passage in reading.passages]
        plain = normalize_letters("".join(time_calls(extract_with_pypdf, cpu_times, "pypdf")(data)))
        layer = time_calls(extract_with_pdfium, cpu_times, "bare")(data)
        pages = [normalize_letters(page) for page in layer]
        texts = [normalize_letters(passage.text) for passage in reading.passages]
        ours = "".join(texts)
        for quote in (normalize_letters(row["quote"]) for row in evidence[path.name]):
            count["quotes"] += 1
            count["found"] += quote in ours
            count["found by pypdf"] += quote in plain
            if quote not in ours:
                count["missed, and in neither text layer"] += quote not in plain and quote not in "".join(pages)
                print(f"  missed in {path.name[-40:]}: {quote[:60]}")
            cited += [len(p.text) for p, text in zip(reading.passages, texts, strict=True) if quote[:60] in text][:1]
        typed = [passage for passage in reading.passages if not passage.ocr]
        count["passages"] += len(typed)
        count["on their pages"] += sum(is_on_named_pages(passage, pages) for passage in typed)
        count["pages"] += len(pages)
        count["page images"] += len(reading.page_images)
        count["image tokens"] += sum(image.width * image.height // 750 for image in reading.page_images)
        count["pages called unread"] += len(pages) - (reading.pages_read or 0)
        count["distinct words lost"] += sum(
            normalize_letters(word) not in ours for word in extract_words(" ".join(layer))
        )
    print(directory.parent.name, dict(count))
    print(
        f"  recall {count['found'] / count['quotes']:.1%} (pypdf {count['found by pypdf'] / count['quotes']:.1%}),"
        f" on their pages {count['on their pages'] / count['passages']:.2%},"
        f" mean passage {statistics.mean(sizes):.0f}, median cited {statistics.median(cited):.0f}"
    )
    print(" ", format_speeds(cpu_times))
    return cpu_times


def measure_text(directory: Path) -> None:
    cpu_times, evidence, sizes, cited, total = CpuTimes(float), load_evidence(directory), [], [], 0
    for first in ("The first calls load", "the decoder’s tables."):
        read_text(first.encode())
    for path in sorted((directory / "documents").iterdir()):
        data = path.read_bytes()
        total += len(data)
        passages = time_calls(read_text, cpu_times, "ours")(data).passages
        time_calls(lambda data: " ".join(data.decode().split()), cpu_times, "split")(data)
        sizes += [len(passage.text) for passage in passages]
        for row in evidence[path.name]:
            cited += [len(p.text) for p in passages if p.start < int(row["end"]) and p.end > int(row["start"])]
    ratio = cpu_times["ours"] / cpu_times["split"]
    print(
        f"text: {cpu_times['ours'] / total * 51e6:.2f} ms for 51 KB, {ratio:.1f}x str.split;"
        f" mean passage {statistics.mean(sizes):.0f}, median cited {statistics.median(cited):.0f}"
    )


def write_long_pdf(path: Path) -> None:
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(path))
    for page in range(LONG_PDF_PAGES):
        canvas.setFont("Times-Roman", 10)
        for line in range(50):
            clause = (
                f"{page}.{line} The Supplier shall keep record {page * 50 + line} of each delivery for seven years."
            )
            canvas.drawString(60, 760 - 14 * line, f"{clause} It bears the cost of doing so.")
        canvas.showPage()
    canvas.save()


def report_peak_memory(path: Path) -> None:
    reading = read_pdf(path.read_bytes())
    # Unlike getrusage, this leaves out what the parent held when it started us.
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(f"{reading.pages_read} pages: peak {int(peak[0]) / 1024:.0f} MiB")


def warm_up(data: Path) -> None:
    """Imports and model loading happen once for each worker, so neither side is charged for them."""
    load_detector()
    load_recognizer()
    sample = min(data.glob("*_pdf/dev/documents/*.pdf")).read_bytes()
    read_pdf(sample)
    extract_with_pypdf(sample)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    warm_up(data)
    directories = [data / name / "dev" for name in ("contractnli_pdf", "cuad_pdf")]
    times_by_set = [measure_pdfs(directory) for directory in directories]
    print(
        "both sets\n ",
        format_speeds(
            CpuTimes(
                float,
                {name: sum(cpu_times[name] for cpu_times in times_by_set) for name in set[str]().union(*times_by_set)},
            )
        ),
    )
    measure_text(data / "cuad" / "dev")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "long.pdf"
        write_long_pdf(path)
        child = multiprocessing.get_context("spawn").Process(target=report_peak_memory, args=(path,))
        child.start()
        child.join()


if __name__ == "__main__":
    main()
