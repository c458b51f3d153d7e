"""What each step of the page shows. Each function gives the values for the template of its name."""

import functools
from typing import Any

from hybridwing.errors import HybridwingError
from hybridwing_api.curating import choosing, files
from hybridwing_api.curating.places import browse, sample_folder
from hybridwing_api.curating.plans import commands, noticed_drawers, plan
from hybridwing_api.curating.whole_table import read_decided, take_in_table
from hybridwing_api.curating.wording import sentence
from hybridwing_api.curating.workspace import BUILT_IN, Job, Settings, Workspace
from hybridwing_api.measuring.suggestions import columns_of_numbers, columns_of_states
from hybridwing_collection.labels import list_labelled
from hybridwing_collection.origins import OVERVIEWS
from hybridwing_collection.record import Collection
from hybridwing_io.files import checksum
from hybridwing_train.adapting.needs import Needs, find_needs

Values = dict[str, Any]
MOST_CHANGED = 12


def _commands(workspace: Workspace, settings: Settings, job: Job) -> str:
    return commands(workspace, plan(workspace, settings, job))


@functools.lru_cache(maxsize=1)
def _read_decided(workspace: Workspace, _version: object) -> Collection:
    return read_decided(workspace)


def _labelled(workspace: Workspace, settings: Settings) -> Collection:
    """What a command would be given now. Only looking writes nothing to a new collection."""
    if not workspace.has_decisions:
        return choosing.read_labels(workspace, settings)
    take_in_table(workspace)
    return _read_decided(workspace, (checksum(workspace.decisions), workspace.listing))


def choose(workspace: Workspace, settings: Settings) -> Values:
    """A table that can't be read still shows its columns, so that she can say which is which."""
    table, here = choosing.table_of(workspace, settings), browse(workspace.photos)
    values: Values = {
        "table": table,
        "columns": [],
        "match": None,
        "unread": "",
        "roles": choosing.ROLES,
    }
    try:
        values["columns"] = choosing.read_columns(table, settings.columns)
        collection = choosing.read_labels(workspace, settings)
        values["match"] = table and choosing.describe_match(
            collection, list(workspace.named.values())
        )
    except (HybridwingError, OSError) as error:
        values["unread"] = sentence(error)
    return values | {"tables": here["tables"], "has_subfolders": bool(here["folders"])}


def screen(workspace: Workspace, settings: Settings) -> Values:
    """The last screening's outcome, and what has come since."""
    is_screened, results = workspace.report_file(settings.model).exists(), files.results(workspace)
    return {
        "is_screened": is_screened,
        "new": workspace.count_new(settings.model),
        "tally": is_screened and settings.outcomes.get(f"predict {settings.model}"),
        "is_sample": workspace.photos == sample_folder().resolve(),
        "cutting": settings.outcomes.get("split"),
        "drawers": noticed_drawers(workspace, settings.model),
        "results": results,
        "overviews": [name for name, path in results.items() if path.parent.name == OVERVIEWS],
        "commands": _commands(workspace, settings, Job(name="screen", model=settings.model)),
    }


def review(_workspace: Workspace, _settings: Settings) -> Values:
    """Only for before the first screening. The report itself is in a frame."""
    return {}


def _changes(workspace: Workspace, before: str, after: str) -> Values:
    """The specimens that only one of two models flags, surest first."""
    flagged = []
    for model in (before, after):
        report = workspace.report(model)
        cards = sorted(report.specimens if report else [], key=lambda card: -(card["score"] or 0))
        flagged.append(
            {
                card["title"]: card["photos"][0]
                for card in cards
                if any(photo["flagged"] for photo in card["photos"])
            }
        )
    old, new = flagged
    gained = [(title, photo) for title, photo in new.items() if title not in old]
    lost = [(title, photo) for title, photo in old.items() if title not in new]
    return {
        "Newly flagged": (len(gained), gained[:MOST_CHANGED]),
        "No longer flagged": (len(lost), lost[:MOST_CHANGED]),
    }


def _needs(workspace: Workspace, settings: Settings) -> tuple[Needs, list[str], list[str]]:
    """Also the flagged specimens that are still taken as pure, and notes on rows that teach nothing."""
    collection, report = _labelled(workspace, settings), workspace.report(settings.model)
    base = workspace.report(BUILT_IN)
    try:
        listing = list_labelled(
            [workspace.decisions], [collection], base.model["species"] if base else {}
        )
    except HybridwingError:  # No photo has a name.
        return find_needs([]), [], []
    rows = [
        report.photos.get(workspace.named[path], {}) if report else {} for path in listing.paths
    ]
    usable = [
        (label, row)
        for label, row in zip(listing.labels, rows, strict=True)
        if row.get("score", 0) is not None
    ]
    doubted = [
        row["specimen"] or row["filename"]
        for label, row in usable
        if row.get("flagged") and not (label.hybrid or label.is_reviewed)
    ]
    notes = [note for note in listing.notes if note not in collection.sheet.notes]
    return find_needs([label for label, _ in usable]), list(dict.fromkeys(doubted)), notes


def teach(workspace: Workspace, settings: Settings) -> Values:
    """Until a new model is kept or turned down, it stands beside the one in use."""
    needs, doubted, notes = _needs(workspace, settings)
    candidate, outcome = settings.candidate, settings.outcomes.get
    return {
        "needs": needs,
        "doubted": doubted,
        "notes": notes,
        "models": workspace.models(),
        "taught": outcome(f"adapt {candidate}"),
        "tallies": [outcome(f"predict {model}") for model in (settings.model, candidate)],
        "changes": _changes(workspace, settings.model, candidate) if candidate else {},
        "commands": _commands(workspace, settings, Job(name="teach", model=workspace.next_model())),
    }


def measure(workspace: Workspace, settings: Settings) -> Values:
    """Only the columns that could serve are offered."""
    sheet = _labelled(workspace, settings).sheet
    names = {
        row.name.ancestry[0] for row in sheet.rows if row.is_hybrid is False and row.name.ancestry
    }
    base = workspace.report(BUILT_IN)
    return {
        "numbers": columns_of_numbers(sheet),
        "states": columns_of_states(sheet),
        "names": [*sorted(names), *sorted({*(base.model["species"] if base else ())} - names)],
        "measured": settings.outcomes.get("measure"),
        "results": files.results(workspace),
        "commands": _commands(workspace, settings, Job(name="measure", model=settings.model)),
    }


STEPS = {step.__name__: step for step in (choose, screen, review, teach, measure)}
