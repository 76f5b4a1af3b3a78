"""Formats the location of a quote for the reports, the workbook and the terminal."""

from pipeline.domain.rows import EvidenceRow


def format_location(evidence: EvidenceRow) -> str:
    return ", ".join(filter(None, (evidence["document"], format_location_in_document(evidence))))


def format_location_in_document(evidence: EvidenceRow) -> str:
    page, last_page, date = evidence["page"], evidence["page_end"], evidence["document_date"]
    pages = f"pp. {page}–{last_page}" if last_page and last_page != page else f"p. {page}" if page else None
    if pages and evidence["page_label"] not in (None, str(page)):
        pages += f" (printed {evidence['page_label']})"
    return ", ".join(filter(None, (evidence["attachment"], pages, evidence["section"], date and str(date))))
