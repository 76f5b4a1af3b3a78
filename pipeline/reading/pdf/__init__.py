"""PDF files."""

from pipeline.reading.pdf.document import pdf_attachments, read_pdf

__all__ = ["pdf_attachments", "read_pdf"]
