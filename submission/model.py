"""What the platform imports."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The platform appends this folder to the path, where an installed hybridwing would shadow ours.
sys.path.insert(0, str(HERE))

from hybridwing import codabench  # noqa: E402


class Model(codabench.Model):
    """The detector that is packed beside this file."""

    folder = HERE / "hybridwing" / "built_in" / "challenge"
