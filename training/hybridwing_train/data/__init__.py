"""From labelled photos to the batches that a network learns from."""
