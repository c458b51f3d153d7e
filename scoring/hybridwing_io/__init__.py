"""Tables, pages and output files, for every package. It lies here so that scoring/ uploads alone."""
