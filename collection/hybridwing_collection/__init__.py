"""The record of a collection: its photos, specimens, names, own columns and decisions."""
