"""The organisers' baselines: hybrid or not, from a frozen backbone's embedding of the whole photo."""

from hybridwing.method import METHODS
from hybridwing.methods.whole_photo import WholePhoto


@METHODS.register("frozen_features")
class FrozenFeatures(WholePhoto):
    """A whole-photo method whose two classes are pure and hybrid. It names no subspecies."""

    def output_count(self) -> int:
        return 2
