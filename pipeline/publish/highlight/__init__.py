"""Marks quotes in a PDF."""
