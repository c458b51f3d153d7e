"""Packing and checking Codabench submissions."""
