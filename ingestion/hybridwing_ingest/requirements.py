"""The platform's rules for requirements.txt."""

import re
import subprocess
import sys
from pathlib import Path

from hybridwing_ingest.platform_facts import WHITELIST
from hybridwing_ingest.submission import SubmissionError

_SPELLINGS = {name.lower(): name for name in WHITELIST}
_SPELLINGS |= {"pil": "Pillow", "sklearn": "scikit-learn", "open-clip": "open-clip-torch"}
_SPELLINGS |= dict.fromkeys(("cv2", "opencv-python"), "opencv-python-headless")


def whitelisted_as(name: str) -> str | None:
    """The whitelist's spelling of a package or module name."""
    return _SPELLINGS.get(name.lower().replace("_", "-"))


def read_requirements(folder: Path) -> list[str]:
    """The lines of a submission's requirements.txt; none if it has no such file."""
    path = folder / "requirements.txt"
    if not path.is_file():
        return []
    return path.read_text(encoding="utf-8", errors="replace").splitlines()


def _fault(line: str) -> str | None:
    name = re.split(r"[^\w.-]", line.strip())[0]
    if not line.strip() or line.lstrip().startswith("#"):
        return "blank lines and comments abort the run; delete it"
    if not line.isascii():
        return "it holds a byte-order mark or other hidden characters; save the file as plain ASCII"
    if not re.fullmatch(r"[\w.-]+(==\d+(\.\d+)*([a-z.+]+\d+)*\s*)?", line):
        return f"write only `{name}` or `{name}==VERSION`, with an exact version and no spaces"
    if name == "pytorch":
        return "it is whitelisted, but pip cannot install it; write torch"
    if name in WHITELIST:
        return None
    if spelling := whitelisted_as(name):
        return f"spell it {spelling}"
    return f"{name} is not on the whitelist, which is: {', '.join(WHITELIST)}"


def requirement_faults(lines: list[str]) -> list[str]:
    """What would abort the platform's run, each with its remedy."""
    return [
        f"requirements.txt, line {number} ({line!r}): {fault}"
        for number, line in enumerate(lines, 1)
        if (fault := _fault(line))
    ]


def install_requirements(lines: list[str], quiet: bool) -> None:
    """Install each line into this environment, as the platform does."""
    for line in lines:
        command = [sys.executable, "-m", "pip", "install", "--quiet", line]
        if subprocess.run(command, capture_output=quiet).returncode:
            raise SubmissionError(f"pip could not install {line}")
