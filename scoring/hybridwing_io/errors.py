"""The base of this folder's errors."""

try:
    from hybridwing.errors import HybridwingError as HybridwingError
except ModuleNotFoundError:  # On Codabench the scoring program runs alone.
    HybridwingError = ValueError  # type: ignore[misc, assignment]
