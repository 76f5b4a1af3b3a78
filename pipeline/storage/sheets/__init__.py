"""Tables that people keep in CSV, TSV or Excel files, read as they save them."""

from pipeline.storage.sheets.rows import SheetRow, column_key, iterate_sheet_rows, read_sheet

__all__ = ["SheetRow", "column_key", "iterate_sheet_rows", "read_sheet"]
