"""Entering the challenge: getting its photos, and packing, checking and scoring submissions."""
