"""Whether the platform could install requirements.txt, and at what cost."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from hybridwing_api.entering.findings import Findings
from hybridwing_api.entering.pip_queries import (
    NoAnswerError,
    Releases,
    list_releases,
    wheel_metadata,
)
from hybridwing_ingest.platform_facts import OPEN_CLIP, PYTHON, TIME_LIMIT, TIMM, VERSIONS

# The twin of the platform installs these, so they need no index.
TESTED_PINS = {TIMM, OPEN_CLIP, *(f"{name}=={version}" for name, version in VERSIONS.items())}
# Each release of these goes with one release of torch.
TORCH_FAMILY = {name: VERSIONS[name] for name in ("torch", "torchvision")} | {
    "torchaudio": VERSIONS["torch"]
}
# The platform lacks these, so with no pin it takes the newest, which may want a newer torch.
BUILT_ON_TORCH = {pin.partition("==")[0]: pin for pin in (TIMM, OPEN_CLIP)}
# Their wheels take tens or hundreds of megabytes, so the index's list has to do.
LARGE = {
    "torch",
    "tensorflow",
    "xgboost",
    "catboost",
    "scipy",
    "pyarrow",
    "opencv-python-headless",
    "duckdb",
}
_PYTHON = "{}.{}".format(*PYTHON)
_PLATFORM = f"the platform's Python {_PYTHON} on Linux"
_MARKERS = {
    "python_version": _PYTHON, "python_full_version": f"{_PYTHON}.15", "sys_platform": "linux",
    "platform_system": "Linux", "platform_machine": "x86_64", "os_name": "posix", "extra": "",
}  # fmt: skip
_REINSTALLS = f"reinstall torch, a download of gigabytes that counts against its {TIME_LIMIT} s"


def _is_version(text: str) -> bool:
    """Whether the public index could hold it. It holds no special builds, such as 2.5.1+cu121."""
    try:
        return Version(text).local is None
    except InvalidVersion:
        return False


def _judge_needs(
    line: str, metadata: dict[str, Any], pins: dict[str, str], findings: Findings
) -> None:
    if _MARKERS["python_full_version"] not in SpecifierSet(metadata.get("requires_python") or ""):
        findings.faults.append(
            f"{line} needs Python {metadata['requires_python']}, and the platform has {_PYTHON}; pin an older version"
        )
    for need in map(Requirement, metadata.get("requires_dist", ())):
        name = canonicalize_name(need.name)
        if need.marker and not need.marker.evaluate(_MARKERS):
            continue
        there = pins.get(name) or TORCH_FAMILY.get(name)
        if not there or need.specifier.contains(there, prereleases=True):
            continue
        wants = f"{line} needs {name}{need.specifier}"
        if name in pins:
            findings.warnings.append(
                f"{wants}, but {there} is pinned; the platform installs line by line, so the later line wins"
            )
        elif line.partition("==")[0] not in TORCH_FAMILY:  # Those have their warning already.
            findings.warnings.append(
                f"{wants}, which makes the platform {_REINSTALLS}; pin an older version"
            )


def _explain_absence(line: str, releases: Releases, findings: Findings) -> None:
    name, _, version = line.partition("==")
    advice = "give no version"
    if releases.wheels:
        advice += f", or one up to {releases.newest()}"
    if Version(version) not in releases.sources:
        findings.faults.append(f"pip finds no {line} for {_PLATFORM}; {advice}")
    elif name != "nflows":  # That is plain Python, and has never had a wheel.
        findings.unchecked.append(
            f"{line} has no wheel for {_PLATFORM}, so it would be compiled there, which often fails; {advice}"
        )


def _ask(line: str, pins: dict[str, str], findings: Findings) -> None:
    name, _, version = line.partition("==")
    releases = list_releases(name)
    is_listed = Version(version) in releases.wheels if version else bool(releases.wheels)
    if not (is_listed and version) and not releases.is_whole:
        raise NoAnswerError(f"pip reached no index that lists {name}")
    if is_listed and name in LARGE:
        return
    pin = f"{name}=={releases.newest()}" if is_listed and not version else line
    # A withdrawn release is not listed, but a pin still installs it.
    if metadata := wheel_metadata(pin):
        _judge_needs(line, metadata, pins, findings)
    elif is_listed or not version:
        raise NoAnswerError("pip could not fetch it")
    else:
        _explain_absence(line, releases, findings)


def _check_line(line: str, pins: dict[str, str]) -> Findings:
    findings = Findings()
    name, _, version = line.partition("==")
    if version and not _is_version(version):
        findings.faults.append(
            f"the platform's index has no {line}; pin a plain version, with no +suffix"
        )
    elif line not in TESTED_PINS and (version or name in BUILT_ON_TORCH):
        try:
            _ask(line, pins, findings)
        except NoAnswerError as cause:
            if version:
                findings.unchecked.append(f"whether {line} installs is unchecked: {cause}")
            else:
                findings.warnings.append(
                    f"the newest {name} may make the platform {_REINSTALLS}; pin {BUILT_ON_TORCH[name]}"
                )
    there = TORCH_FAMILY.get(name)
    if version and there and not findings.faults and Version(version) != Version(there):
        findings.warnings.append(
            f"{line} makes the platform {_REINSTALLS}. It probably has {name} {there}; give no version"
        )
    return findings


def check_pins(requirements: list[str]) -> Findings:
    """For lines that are well formed."""
    lines = list(dict.fromkeys(line.strip() for line in requirements))
    parts = (line.partition("==") for line in lines)
    pins = {
        str(canonicalize_name(name)): version for name, _, version in parts if _is_version(version)
    }
    findings = Findings()
    with ThreadPoolExecutor(8) as pool:
        for each in pool.map(lambda line: _check_line(line, pins), lines):
            findings.add(each)
    return findings
