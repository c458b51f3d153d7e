"""The species classifier."""
