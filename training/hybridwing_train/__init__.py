"""Training of hybrid detectors and species classifiers."""
