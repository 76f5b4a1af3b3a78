import csv

from python_calamine import CalamineWorkbook


def review_with_sheet(project, subject, question_id, decision, corrected_answer=""):
    """Imports one decision on a row of the published workbook."""
    workbook = CalamineWorkbook.from_path(project.output / "latest" / "findings.xlsx")
    header, *rows = workbook.get_sheet_by_name("Findings", load_merged_cells=False).to_python()
    rows = [dict(zip(header, values, strict=True)) for values in rows]
    (row,) = [row for row in rows if (row["subject"], row["question_id"]) == (subject, question_id)]
    path = project.root / "decisions.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["finding_id", "row_code", "decision", "corrected_answer"])
        writer.writerow([row["finding_id"], row["row_code"], decision, corrected_answer])
    return project.cli("review", path, "--reviewer", "first")
