"""Running a network quickly: devices, cores and rewrites."""
