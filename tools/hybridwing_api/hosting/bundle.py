"""`bundle`: a complete Codabench competition, from photos and their reference."""

import csv
import datetime
import hashlib
import io
import logging
import re
from pathlib import Path

import jinja2
import yaml
from PIL import Image

import hybridwing_samples
from hybridwing.errors import HybridwingError
from hybridwing.photo_files import walk_files
from hybridwing_api.entering.archives import Contents, shipped_folder, write_zip
from hybridwing_api.entering.starting import starter_files
from hybridwing_collection.matching import locate
from hybridwing_ingest import platform_facts
from hybridwing_io.outputs import PathLike, claim_file
from hybridwing_io.tables import name_some
from hybridwing_score import metrics
from hybridwing_score.details import explain_gaps
from hybridwing_score.inputs import Reference, read_reference

PAGES = {"Overview": "overview.md", "Submitting": "submitting.md", "Scoring": "scoring.md"}
TERMS = "terms.md"
TITLE = "Butterfly hybrid detection"
_TELLS_THE_LABEL = re.compile(r"hyb|pure|cross", re.IGNORECASE)


def _flat_names(paths: list[Path]) -> list[str]:
    """The photos' own names, unless they clash or give the label away."""
    names = [path.name for path in paths]
    if len(set(names)) == len(names) and not any(map(_TELLS_THE_LABEL.search, names)):
        return names
    digests = (
        hashlib.sha256(path.read_bytes() + str(n).encode()).hexdigest()[:16]
        for n, path in enumerate(paths)
    )
    return [digest + path.suffix.lower() for digest, path in zip(digests, paths, strict=True)]


def _require_openable(paths: list[Path]) -> None:
    """Ingestion skips what Pillow can't open, and scoring would then fail every submission."""
    for path in paths:
        try:
            with Image.open(path, formats=["JPEG", "PNG", "TIFF", "WEBP", "BMP"]):
                pass
        except (OSError, Image.DecompressionBombError):
            raise HybridwingError(
                f"{path} would not open on the platform; save it as JPEG or PNG"
            ) from None


def _reference_table(reference: Reference, names: list[str]) -> bytes:
    text, labels = io.StringIO(), reference.labels
    writer = csv.writer(text)
    writer.writerow(
        ["filename", "hybrid_stat", "ssp_indicator", "subspecies_ref", "original_filename"]
    )
    groups = (metrics.GROUPS[group] for group in labels.group)
    writer.writerows(
        zip(
            names,
            labels.hybrid.astype(int),
            groups,
            reference.subspecies,
            reference.filenames,
            strict=True,
        )
    )
    return text.getvalue().encode()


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
    }
    description = {
        "version": 2,
        "title": title,
        "image": "logo.png",
        "terms": f"pages/{TERMS}",
        "docker_image": platform_facts.DOCKER_IMAGE,
        "enable_detailed_results": True,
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
        _require_openable(paths)
        names = _flat_names(paths)
        contents = {
            "competition.yaml": _competition(title),
            "reference_data/ref_val.csv": _reference_table(truth, names),
            **{f"input_data/{name}": path for name, path in zip(names, paths, strict=True)},
            **_fixed_parts(len(paths)),
        }
        with output.replacing() as draft:
            write_zip(draft, contents)
    return output.path
