"""Paths and URLs, file access and spreadsheet input."""
