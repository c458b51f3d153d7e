"""Cross-validation: figures from photos that each model did not learn from."""
