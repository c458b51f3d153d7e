"""`bundle`: a complete Codabench competition, from photos and their reference."""

import datetime
import io
import logging
import tempfile
from pathlib import Path

import jinja2
import yaml
from PIL import Image

import hybridwing_samples
from hybridwing.errors import HybridwingError
from hybridwing.photo_files import walk_files
from hybridwing_api.entering.archives import Contents, shipped_folder, write_zip
from hybridwing_api.entering.starting import starter_files
from hybridwing_api.hosting.disguise import disguise
from hybridwing_collection.matching import locate
from hybridwing_ingest import platform_facts
from hybridwing_io.outputs import Output, PathLike, claim_file
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import name_some
from hybridwing_score import metrics
from hybridwing_score.details import explain_gaps
from hybridwing_score.inputs import Reference, read_reference

PAGES = {"Overview": "overview.md", "Submitting": "submitting.md", "Scoring": "scoring.md"}
TERMS = "terms.md"
TITLE = "Butterfly hybrid detection"


def _reference_table(reference: Reference, names: list[str]) -> bytes:
    """The only record of which photo is which. Its order says nothing, as errors give row numbers."""
    labels = reference.labels
    columns = {
        "filename": names,
        "hybrid_stat": labels.hybrid.astype(int).astype(str),
        "ssp_indicator": [metrics.GROUPS[group] for group in labels.group],
        "subspecies_ref": reference.subspecies,
        "original_filename": reference.filenames,
    }
    with tempfile.TemporaryDirectory(prefix="reference-") as scratch:
        table = Output(Path(scratch, "reference.csv"), "reference")
        write_csv(table, list(columns), sorted(zip(*columns.values(), strict=True)))
        return table.path.read_bytes()


def _program(name: str, entry_point: str, packages: list[str]) -> Contents:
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


def _competition(title: str) -> bytes:
    # The first one ranks.
    keys = sorted(metrics.LEADERBOARD, key=lambda key: key != "challenge_score")
    columns = [
        {
            "title": metrics.LEADERBOARD[key],
            "key": key,
            "index": index,
            "sorting": "desc",
            "precision": 4,
        }
        for index, key in enumerate(keys)
    ]
    parts = ("input_data", "reference_data", "ingestion_program", "scoring_program")
    phase = {
        "index": 0,
        "name": "Development",
        "start": f"{datetime.date.today()} 00:00:00",
        "tasks": [0],
        "execution_time_limit": platform_facts.TIME_LIMIT,
        "starting_kit": "starting_kit",
        # The scores of single photos, and the curves drawn from them, add up to the labels.
        "hide_prediction_output": True,
        "hide_score_output": True,
    }
    description = {
        "version": 2,
        "title": title,
        "image": "logo.png",
        "terms": f"pages/{TERMS}",
        "docker_image": platform_facts.DOCKER_IMAGE,
        "enable_detailed_results": False,
        "pages": [{"title": name, "file": f"pages/{file}"} for name, file in PAGES.items()],
        "tasks": [{"index": 0, "name": "Find the hybrids"} | {part: part for part in parts}],
        "phases": [phase],
        "leaderboards": [{"title": "Results", "key": "results", "columns": columns}],
    }
    return yaml.safe_dump(description, sort_keys=False, allow_unicode=True).encode()


def _fixed_parts(photos: int) -> Contents:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("competition")),
        keep_trailing_newline=True,
    )
    logo = io.BytesIO()
    with Image.open(min(hybridwing_samples.VAL.iterdir())) as drawn:
        drawn.save(logo, "PNG")
    return {
        "logo.png": logo.getvalue(),
        **{
            f"pages/{file}": pages.get_template(file)
            .render(photos=photos, platform=platform_facts)
            .encode()
            for file in (*PAGES.values(), TERMS)
        },
        **{f"starting_kit/{name}": text.encode() for name, text in starter_files().items()},
        **_program("ingestion_program", "ingest", ["hybridwing_ingest"]),
        **_program("scoring_program", "score", ["hybridwing_score", "hybridwing_io"]),
    }


def bundle(
    images: PathLike, reference: PathLike, out: PathLike, *, title: str = TITLE, force: bool = False
) -> Path:
    """Write the competition's zip, and return its path. Only its reference data holds the labels."""
    truth = read_reference(Path(reference))
    if gaps := explain_gaps(
        truth.labels, metrics.leaderboard(truth.labels, truth.labels.hybrid * 1.0)
    ):
        logging.getLogger("hybridwing").warning(
            "Some of the leaderboard's columns will be empty. %s", gaps[0]
        )
    located = locate(truth.filenames, Path(images))
    if missing := [name for name, path in zip(truth.filenames, located, strict=True) if not path]:
        raise HybridwingError(f"{images} lacks {name_some(missing)}")
    paths = list(filter(None, located))
    with claim_file(Path(out), "competition", [Path(reference), *paths], force) as output:
        photos = disguise(paths, truth.labels.hybrid)
        contents = {
            "competition.yaml": _competition(title),
            "reference_data/ref_val.csv": _reference_table(truth, list(photos)),
            **{f"input_data/{name}": photo for name, photo in photos.items()},
            **_fixed_parts(len(paths)),
        }
        with output.replacing() as draft:
            write_zip(draft, contents)
    return output.path
