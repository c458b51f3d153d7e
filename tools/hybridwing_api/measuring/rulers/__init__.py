"""Reading a ruler: `stripes` finds where to look, `ticks` follows an edge, and `units` names its ticks."""
