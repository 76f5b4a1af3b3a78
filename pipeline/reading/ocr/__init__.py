"""Optical character recognition of image files and of rendered PDF pages."""

from pipeline.reading.ocr.engine import locate_text_lines
from pipeline.reading.ocr.image_files import load_page_image, read_image

__all__ = ["load_page_image", "locate_text_lines", "read_image"]
