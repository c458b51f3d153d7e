"""Runs any submission over a folder of photos, as the platform does."""
