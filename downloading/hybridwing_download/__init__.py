"""Downloading the photos that a table names."""
