"""Compares OCR with Tesseract on real contract pages: python -m benchmarks.ocr DATA

DATA holds the labelled sets contractnli_pdf and cuad_pdf. Each page is rendered, degraded and read by both engines
in turn on one thread, so that the ratio holds on a busy machine. The page's text layer is the reference.
"""

import argparse
import io
import os
import re
import subprocess
import time
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageFilter

from pipeline.reading.ocr import models, read_image

# Resolution in dpi, skew in degrees, blur radius in pixels, noise deviation in gray levels, JPEG quality.
CONDITIONS = {"clean": (200, 0.0, 0.0, 0, 95), "degraded": (150, 1.2, 0.7, 12, 40)}


def render_scan(page: pypdfium2.PdfPage, condition: str) -> bytes:
    dpi, skew, blur, noise, quality = CONDITIONS[condition]
    image = page.render(scale=dpi / 72, grayscale=True).to_pil().rotate(skew, Image.Resampling.BICUBIC, fillcolor=255)
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(blur)), dtype=np.float64)
    if noise:
        pixels = 0.85 * pixels + np.random.default_rng(0).normal(20, noise, pixels.shape)
    buffer = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=quality, dpi=(dpi, dpi))
    return buffer.getvalue()


def count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[a-z\d]+", unicodedata.normalize("NFKC", text).lower()))


def run_tesseract(scan: bytes) -> tuple[str, float]:
    """Its text and CPU seconds, with its default page segmentation."""
    started = sum(os.times()[2:4])
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    process = subprocess.run(
        ["tesseract", "stdin", "stdout"], input=scan, capture_output=True, check=True, env=environment
    )
    return process.stdout.decode(), sum(os.times()[2:4]) - started


def measure_condition(pages: list[pypdfium2.PdfPage], condition: str, startup_seconds: float) -> None:
    totals: Counter[str] = Counter()
    our_seconds = their_seconds = 0.0
    for page in pages:
        scan, expected = render_scan(page, condition), count_words(page.get_textpage().get_text_range())
        started = time.process_time()
        reading = read_image(scan)
        our_seconds += time.process_time() - started
        their_text, seconds = run_tesseract(scan)
        their_seconds += seconds - startup_seconds
        our_text = " ".join(passage.text for passage in reading.passages)
        totals.update(
            words=expected.total(),
            our_errors=(expected - count_words(our_text)).total(),
            their_errors=(expected - count_words(their_text)).total(),
            gaps=len(reading.gaps),
            uncertain_pages=len(reading.page_images),
        )
    print(
        f"{condition}: {our_seconds / len(pages):.2f} s a page against {their_seconds / len(pages):.2f} s"
        f" ({their_seconds / our_seconds:.2f}x as fast); {dict(totals)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pages", type=int, default=8)
    parser.add_argument("--offset", type=int, default=0, help="index of the first document")
    arguments = parser.parse_args()
    paths = sorted(arguments.data.glob("*_pdf/dev/documents/*.pdf"))
    documents = map(pypdfium2.PdfDocument, paths[arguments.offset :: len(paths) // arguments.pages][: arguments.pages])
    pages = [document[min(1, len(document) - 1)] for document in documents]
    # Neither engine is charged for loading its models.
    models.load_detector()
    models.load_recognizer()
    blank = io.BytesIO()
    Image.new("L", (64, 64), 255).save(blank, "PNG")
    startup_seconds = min(run_tesseract(blank.getvalue())[1] for _ in range(3))  # the first run has a cold cache
    for condition in CONDITIONS:
        measure_condition(pages, condition, startup_seconds)


if __name__ == "__main__":
    main()
