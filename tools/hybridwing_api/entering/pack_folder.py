"""Packing a folder with a model.py: no more than it needs, no secret, and a zip that behaves as it does."""

import logging
import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from hybridwing_api.entering import selection
from hybridwing_api.entering.archives import ZIP_KIND, write_zip
from hybridwing_api.entering.check import examine
from hybridwing_api.entering.descriptions import description_in, warn_if_unlawful
from hybridwing_api.entering.file_watch import watching
from hybridwing_api.entering.findings import refusal
from hybridwing_api.entering.label_tables import holds_labels
from hybridwing_api.entering.secret_search import find_secret
from hybridwing_api.entering.static_analysis import texts_of
from hybridwing_api.entering.trial import Trial, agree
from hybridwing_io.outputs import claim_file, require_apart
from hybridwing_io.tables import name_some

MOST_LISTED = 100
ADD = "name what it needs with --include NAME"
log = logging.getLogger("hybridwing")


def _list(heading: str, names: Collection[str]) -> None:
    if names:
        more = [f"and {len(names) - MOST_LISTED:,} more"] * (len(names) > MOST_LISTED)
        log.warning("\n  ".join([heading, *sorted(names)[:MOST_LISTED], *more]))


def _list_left_out(folder: Path, names: set[str], unused: set[str], labels: set[str]) -> None:
    _list("Left out, as they look like tables of labels (--include FILE puts one in):", labels)
    _list(
        "Left out, as the trial run did not read them (--include NAME puts one in):",
        set(selection.left_out(folder, names | labels)),
    )
    texts = texts_of(folder, names)
    if named := sorted(name for name in unused if PurePosixPath(name).name in texts):
        log.warning(
            "Warning: the code names %s. If it could open one on the platform, include that.",
            name_some(named),
        )


def require_no_secret(folder: Path, names: set[str]) -> None:
    """Raise SubmissionError if one of a folder's files may hold one."""
    if found := [
        f"{name}, {place}" for name in sorted(names) if (place := find_secret(folder / name))
    ]:
        advice = "Take it out. If a file holds nothing secret after all, pass --allow-secret NAME"
        raise refusal("what would go in may hold a secret", [*found, advice])


def _agree(first: Trial, second: Trial) -> bool:
    return all(agree(score, second.scores.get(name)) for name, score in first.scores.items())


def _check_zip(draft: Path, folder: Path, needs: selection.Needs) -> None:
    with watching(needs.opened_natively) as reached:
        findings, trial = examine(draft)
    findings.faults += [
        f"it opens {path}, and not the zip's copy; open it from Path(__file__).parent"
        for path in sorted(reached)
    ]
    if needs.trial.is_complete and not trial.is_complete:
        causes = [*findings.faults, *findings.unchecked]
        raise refusal(
            f"{folder} runs, but its zip does not", [*causes, f"If a file is missing, {ADD}"]
        )
    if findings.faults:
        raise refusal(f"{folder} would fail on the platform", findings.faults)
    # An entry may do without a missing file in silence. One that draws at random can't be told so.
    if not _agree(needs.trial, trial) and _agree(needs.trial, selection.run_in_copy(folder)[0]):
        cause = f"It looks for a file that was left out; {ADD}"
        raise refusal(f"the zip gives other scores than {folder} does", [cause])
    for remark in findings.warnings:
        log.warning("Warning: %s", remark)
    for remark in findings.unchecked:
        log.warning("Unchecked: %s", remark)
    if not trial.is_complete:
        log.warning("Unchecked: whether the zip holds all that the entry needs; read both lists")


def pack_folder(
    given: Path, out: Path, include: list[Path], allow_secret: list[Path], force: bool
) -> None:
    """Write the zip only if it passes `check`, and scores as the folder does."""
    as_typed, folder = Path(os.path.abspath(given)), given.resolve()
    allowed = {selection.name_in(as_typed, each, "--allow-secret") for each in allow_secret}
    named, labels = selection.included(
        folder, [selection.name_in(as_typed, each, "--include") for each in include]
    )
    own = {name for name in (*named, *selection.READ_BY_THE_PLATFORM) if (folder / name).exists()}
    with claim_file(out, ZIP_KIND, [folder / name for name in own], force) as output:
        needs = selection.find_needs(folder)
        earlier = {name for name in needs.alike | needs.unused if folder / name == out.resolve()}
        names = (needs.names - earlier) | named
        require_apart([out], [folder / name for name in names])
        unused = needs.unused - names - earlier
        _list(
            "Put in, as they are like files that the trial run read:", needs.alike & names - named
        )
        _list_left_out(folder, names, unused, (labels | needs.labels) - names)
        stopped = [] if needs.trial.is_complete else needs.trial.findings.unchecked
        if stopped and unused and not include:
            advice = (
                f"Pack it where it runs, or {ADD}; `--include model.py` says that its code is all"
            )
            raise refusal(
                f"{folder} can't run here to show which files it needs", [*stopped, advice]
            )
        if (doubtful := sorted(needs.doubtful & unused)) and not include:
            advice = f"Please {ADD}; `--include model.py` says that it needs none of them"
            raise refusal(
                f"{folder} may need files that its trial run did not read",
                [name_some(doubtful), advice],
            )
        require_no_secret(folder, names - allowed)
        warn_if_unlawful(description_in(folder))
        for name in sorted(name for name in names if holds_labels(folder / name)):
            log.warning(
                "Warning: %s goes in, and looks like a table of labels. Whoever gets the zip gets those, "
                "and looking answers up may break the rules.", name,
            )  # fmt: skip
        with output.replacing() as draft:
            write_zip(draft, {name: folder / name for name in names})
            _check_zip(draft, folder, needs)
