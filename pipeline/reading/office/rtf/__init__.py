"""Rich Text Format."""

from pipeline.reading.office.rtf.document import extract_encapsulated_html, read_rtf

__all__ = ["extract_encapsulated_html", "read_rtf"]
