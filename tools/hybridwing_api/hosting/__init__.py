"""Hosting a competition."""
