"""The methods that earlier releases of `adapt` made. Their saved models still open, and no new one is made."""

from hybridwing.methods.earlier import adapted, taught

__all__ = ["adapted", "taught"]
