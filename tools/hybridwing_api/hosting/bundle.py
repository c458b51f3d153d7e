"""`bundle`: a complete Codabench competition, from photos and their labels."""

import io
import logging
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import yaml
from PIL import Image

import hybridwing_samples
from hybridwing.errors import HybridwingError
from hybridwing.photos.files import walk_files
from hybridwing_api.entering.archives import Contents, shipped_folder, write_zip
from hybridwing_api.entering.references import has_columns
from hybridwing_api.entering.starting import starter_files
from hybridwing_api.hosting import photo_sets, schedule
from hybridwing_api.hosting.datasets import PUBLIC_DATA, phase_data, public_data
from hybridwing_api.hosting.schedule import Moment, Phase
from hybridwing_ingest import platform_facts
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import PathLike, claim_file
from hybridwing_score import metrics

PAGES = {"Overview": "overview.md", "Submitting": "submitting.md", "Scoring": "scoring.md"}
TERMS = "terms.md"
TITLE = "Butterfly hybrid detection"
# For each phase: the folder of its own parts, and the name of its reference.
PLACES = (("", "ref_val.csv"), ("final/", "ref_test.csv"))
CHALLENGE_COLUMNS = ("CAMID", "file_url", "hybrid_stat")
CHALLENGE_CREDIT = (
    "Photographs and labels: the Butterfly Genetics Group, University of Cambridge, and collaborators "
    "(CC BY 4.0), compiled by the Imageomics Institute."
)
Labelled = tuple[PathLike, PathLike]  # A folder of photos, and their table.
log = logging.getLogger("hybridwing")


def _program(name: str, entry_point: str, packages: list[str]) -> dict[str, Path]:
    """An installed wheel keeps a program's packages apart from its entry point, so each is looked up."""
    root = shipped_folder(f"hybridwing_{name}.{entry_point}")
    contents = {f"{name}/{file}": root / file for file in (f"{entry_point}.py", "metadata.yaml")}
    for package in packages:
        folder = shipped_folder(package)
        files = (path for path in walk_files(folder) if "__pycache__" not in path.parts)
        contents |= {
            f"{name}/{package}/{path.relative_to(folder).as_posix()}": path for path in files
        }
    return contents


def _programs(has_final: bool) -> Contents:
    """The final phase's ingestion is sealed, so that no log carries its photos to an entrant."""
    ingestion = _program("ingestion_program", "ingest", ["hybridwing_ingest"])
    contents: dict[str, Path | bytes] = {
        **{f"starting_kit/{name}": content for name, content in starter_files().items()},
        **_program("scoring_program", "score", ["hybridwing_score", "hybridwing_io"]),
        **ingestion,
    }
    if has_final:
        folder, name = PLACES[1][0], "ingestion_program/metadata.yaml"
        metadata = yaml.safe_load(ingestion[name].read_bytes())
        metadata["command"] += " --sealed"
        contents |= {folder + name: path for name, path in ingestion.items()}
        contents[folder + name] = yaml.safe_dump(metadata, width=1000).encode()
    return contents


def _describe_phases(phases: Sequence[Phase], has_training: bool) -> dict[str, Any]:
    tasks, described = [], []
    for index, (phase, (folder, _)) in enumerate(zip(phases, PLACES, strict=False)):
        parts = ("input_data", "reference_data", "ingestion_program")
        tasks.append(
            {"index": index, "name": f"Find the hybrids: {phase.name.lower()}"}
            | {part: folder + part for part in parts}
            | {"scoring_program": "scoring_program"}
        )
        described.append(
            {
                "index": index,
                "name": phase.name,
                "start": str(phase.start),
                **({"end": str(phase.end)} if phase.end else {}),
                "tasks": [index],
                "execution_time_limit": platform_facts.TIME_LIMIT,
                "max_submissions_per_day": phase.daily_submissions,
                "max_submissions": phase.submissions,
                "auto_migrate_to_this_phase": False,  # Entrants choose their final entry.
                "starting_kit": "starting_kit",
                **({"public_data": PUBLIC_DATA} if has_training else {}),
                # The scores of single photos, and the curves drawn from them, add up to the labels.
                "hide_prediction_output": True,
                "hide_score_output": True,
                # Only this hides what an entrant's own `command:` prints, beside our sealed ingestion.
                "hide_output": index > 0,
            }
        )
    return {"tasks": tasks, "phases": described}


def _competition(settings: dict[str, Any], figures: Sequence[str]) -> bytes:
    columns = [
        {"title": metrics.NAMES[key], "key": key, "index": index, "sorting": "desc", "precision": 4}
        for index, key in enumerate(figures)
    ]
    description = {
        "version": 2,
        "image": "logo.png",
        "terms": f"pages/{TERMS}",
        "docker_image": platform_facts.DOCKER_IMAGE,
        "enable_detailed_results": False,
        "pages": [{"title": name, "file": f"pages/{file}"} for name, file in PAGES.items()],
        **settings,
        # Without the rule, entrants choose which entry shows, or show none.
        "leaderboards": [
            {
                "title": "Results",
                "key": "results",
                "submission_rule": "Force_Last",
                "columns": columns,
            }
        ],
    }
    return yaml.safe_dump(description, sort_keys=False, allow_unicode=True).encode()


def _as_markdown(text: str) -> str:
    """Text that stays text."""
    return re.sub(r"[\\`*_\[\]<>&#|~]", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))


def _pages(**facts: Any) -> Contents:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("competition")),
        keep_trailing_newline=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters["text"] = _as_markdown
    pages.globals |= {"platform": platform_facts, "names": metrics.NAMES}
    files = {f"pages/{file}": file for file in (*PAGES.values(), TERMS)}
    if facts["training"]:
        files[f"{PUBLIC_DATA}/README.md"] = "training.md"
    logo = io.BytesIO()
    with Image.open(min(hybridwing_samples.VAL.iterdir())) as drawn:
        drawn.save(logo, "PNG")
    rendered = {
        name: pages.get_template(file).render(facts).encode() for name, file in files.items()
    }
    return {"logo.png": logo.getvalue(), **rendered}


def _credit(given: str | None, tables: Sequence[Path]) -> str:
    if given is None and all(has_columns(table, CHALLENGE_COLUMNS) for table in tables):
        return CHALLENGE_CREDIT
    if given is None:
        log.warning("The pages credit nobody for the photos; give their source with --credit.")
    return given or ""


def bundle(
    images: PathLike,
    reference: PathLike,
    out: PathLike,
    *,
    title: str = TITLE,
    final: Labelled | None = None,
    training: Labelled | None = None,
    start: Moment | None = None,
    final_start: Moment | None = None,
    end: Moment | None = None,
    credit: str | None = None,
    daily_submissions: int = schedule.DAILY_SUBMISSIONS,
    submissions: int = schedule.SUBMISSIONS,
    final_submissions: int = schedule.FINAL_SUBMISSIONS,
    auto_approve: bool = False,
    columns: Columns | None = None,
    force: bool = False,
) -> Path:
    """Write the competition's zip, and return its path. `final` and `training` are (images, table)."""
    if bool(final) != bool(final_start):
        raise HybridwingError(
            "a final phase needs both --final IMAGES TABLE and --final-start DATE"
        )
    phases = schedule.plan_phases(
        start, final_start, end, daily_submissions, submissions, final_submissions
    )
    given = [tuple(map(Path, each)) for each in ((images, reference), final, training) if each]
    chosen = photo_sets.columns_of_each([table for _, table in given], columns)
    sources = [(folder, table, chosen[table]) for folder, table in given]
    public = photo_sets.read_public_set(*sources.pop()) if training else None
    sets = [
        photo_sets.read_phase_set(phase.name.lower(), *source)
        for phase, source in zip(phases, sources, strict=True)
    ]
    every = [*filter(None, [public]), *sets]
    inputs = [path for each in every for path in (each.table, *each.paths)]
    with (
        claim_file(Path(out), "competition", inputs, force) as output,
        tempfile.TemporaryDirectory(prefix="bundle-") as scratch,
    ):
        sets = photo_sets.with_common_figures(
            [photo_sets.without_repeats(each, every[: every.index(each)]) for each in sets]
        )
        # The first column ranks.
        figures = sets[0].labels.defined_figures
        figures = sorted(figures, key=lambda key: key != metrics.ranking_key(figures))
        settings = {"title": title, "registration_auto_approve": auto_approve}
        settings |= _describe_phases(phases, has_training=bool(public))
        contents = {
            "competition.yaml": _competition(settings, figures),
            **_programs(has_final=bool(final)),
            **(public_data(public, Path(scratch)) if public else {}),
            **_pages(
                phases=[(phase, len(each.paths)) for phase, each in zip(phases, sets, strict=True)],
                training=len(public.paths) if public else 0,
                figures=figures,
                plain=sets[0].labels.is_plain,
                credit=_credit(credit, [each.table for each in every]),
                auto_approve=auto_approve,
            ),
        }
        for each, place in zip(sets, PLACES, strict=False):
            contents |= phase_data(each, *place, Path(scratch))
        with output.replacing() as draft:
            write_zip(draft, contents)
    for phase, each in zip(phases, sets, strict=True):
        print(f"{phase}; photos: {len(each.paths)}", file=sys.stderr)
    print(f"Ranked by: {metrics.NAMES[figures[0]]}", file=sys.stderr)
    return output.path
