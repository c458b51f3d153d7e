"""`app`: the curator's whole job in one page. It runs the commands, and needs no torch itself."""
