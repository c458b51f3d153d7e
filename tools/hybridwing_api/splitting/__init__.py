"""Cutting photos of drawers into specimens."""
