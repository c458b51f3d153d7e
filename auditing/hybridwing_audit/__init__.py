"""Measuring how much of a submission's score comes from the backdrop."""
