"""Screening a collection: the CSV, heat maps and the report."""
