"""A model on disk: its folder, its settings and its earlier formats."""
