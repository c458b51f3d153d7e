"""A hybrid zone: states learned from the user's scores, sites, and clines."""
