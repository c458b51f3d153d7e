"""measure.html: the specimens in pattern space, on one page that opens offline."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from hybridwing_api.measuring.colours import style_numbers
from hybridwing_api.measuring.index import End, Parent, species_of
from hybridwing_api.measuring.pictures import PALETTE
from hybridwing_api.measuring.readings import cells_of
from hybridwing_api.measuring.space import Components
from hybridwing_api.measuring.species import is_among
from hybridwing_api.measuring.subjects import DOUBTFUL, SIDE_NAMES, STRANGERS, Subject
from hybridwing_api.measuring.tables import PCS
from hybridwing_api.measuring.traits import trait_states
from hybridwing_api.measuring.zones.drawing import zone_for_page
from hybridwing_api.measuring.zones.zone import Zone
from hybridwing_api.screening import saved_report
from hybridwing_api.screening.journal import Row
from hybridwing_collection.headers import COLUMNS_READ
from hybridwing_io.outputs import Output
from hybridwing_io.pages import data_url, write_page

TEMPLATES = Path(__file__).with_name("templates")
SPREADS = (-2, 0, 2)  # A component is drawn at these standard deviations.
DRAWN_SIZES = (192, 96), (160, 112)  # Of a forewing and a hindwing.


def _typeset(subject: Subject, ends: list[End]) -> str:
    """A cross of the index's two subspecies is named in the order that the index runs."""
    group, names = subject.group, [end.name for end in ends]
    if names and group.removesuffix(DOUBTFUL) == " x ".join(names[::-1]):
        group = group.replace(" x ".join(names[::-1]), " x ".join(names))
    return group.replace(" x ", " × ") + subject.qualifier


def _drawing(pattern: np.ndarray, outlines: np.ndarray) -> str:
    """A pattern in the masks' colours, within [(fore, hind), H, W] outlines; both in 0..255."""
    drawing, top = Image.new("RGBA", (192, 208)), 0
    for (red, pale, seen), outline, size in zip(pattern, outlines, DRAWN_SIZES, strict=True):
        marks = (np.stack([red, pale], axis=-1) / seen.clip(25)[..., None]).clip(0, 1)
        marks /= marks.sum(axis=-1, keepdims=True).clip(1)
        colours = PALETTE[1] + marks @ np.subtract(PALETTE[2:], PALETTE[1])
        wing, edge = (
            Image.fromarray(layer.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)
            for layer in (colours, outline)
        )
        wing.putalpha(edge.point(lambda level: min(255, max(0, 6 * (level - 90)))))
        drawing.paste(wing, (192 - size[0], top))
        top += size[1]
    content = io.BytesIO()
    drawing.save(content, "PNG", compress_level=1)
    return data_url(content.getvalue(), "image/png")


def _components(patterns: np.ndarray, components: Components) -> list[Row]:
    """What each changes: the fine patterns, regressed on its scores."""
    patterns = patterns[components.shaping]
    mean, drawn, fitted = patterns.mean(axis=0), [], components.scores[components.shaping]
    for scores, share in zip(fitted.T, components.explained, strict=True):
        step = np.einsum("n,n...->...", scores / (scores.std() * len(scores)), patterns)
        drawings = [_drawing(mean + spread * step, mean[:, 2]) for spread in SPREADS]
        drawn.append({"explained": share, "drawings": drawings})
    return drawn


def _groups(patterns: np.ndarray, subjects: Sequence[Subject], ends: list[End]) -> list[Row]:
    """The largest first, after those of the index's two subspecies."""
    members, groups = defaultdict(list), []
    for place, subject in enumerate(subjects):
        members[_typeset(subject, ends)].append(place)
    ranked = sorted({(not each.pure, not each.ancestry, each.full_group) for each in subjects})
    numbers = style_numbers(list(dict.fromkeys(name for *_, name in ranked)))
    for name, places in members.items():
        mean, first = patterns[places].mean(axis=0), subjects[places[0]]
        group = {"name": name, "count": len(places), "drawing": _drawing(mean, mean[:, 2])}
        group["number"] = numbers[first.full_group]
        between = (
            set(first.ancestry) <= {end.name for end in ends}
            and first.group != STRANGERS
            and all(is_among(subjects[place], species_of(ends)) for place in places)
        )
        groups.append(group | {"named": bool(first.ancestry), "between": between})
    return sorted(
        groups, key=lambda each: (not (each["between"] and each["named"]), -each["count"])
    )


def _parent(parent: Parent, components: Components) -> Row:
    scores = components.place(cells_of(parent.pattern[None])[0])
    return {
        "name": str(parent.end),
        "count": parent.count,
        "drawing": _drawing(parent.pattern.astype(float), parent.pattern[:, 2]),
        **dict(zip(PCS, scores, strict=False)),
    }


def write_figures(
    output: Output,
    everyone: Sequence[Subject],
    patterns: np.ndarray,
    components: Components,
    rows: Iterable[Row],
    *,
    view: str,
    parents: Sequence[Parent],
    zone: Zone,
    record: Row,
    remarks: list[str],
    rulers: Iterable[Row] | None,
) -> None:
    """`patterns` are of the subjects that have one, and `rows` are all the photos'."""
    subjects, ends = [each for each in everyone if each.has_pattern], [p.end for p in parents]
    points = (
        {
            "name": subject.name,
            "group": _typeset(subject, ends),
            "photo": subject.photo,
            "traits": trait_states(subject.values, view),
            "along": subject.along,
            "calls": [[calls.scores.name, *calls.each[at]] for calls in zone.learned],
            **{name: round(value, 4) for name, value in subject.place.items()},
        }
        for at, subject in enumerate(everyone)
        if subject.has_pattern
    )
    # The section on learned states says these.
    on_calls = {note for calls in zone.learned for note in calls.notes(everyone) if subjects}
    shown = {subject.photo for subject in subjects}
    study = {
        "components": _components(patterns, components) if subjects else [],
        "groups": _groups(patterns, subjects, ends),
        "parents": [_parent(parent, components) for parent in parents],
        "palette": dict(
            zip(("ground", "red or orange", "yellow or white"), PALETTE[1:], strict=True)
        ),
        "along": zone.survey.axis,
        "zone": zone_for_page(zone, [each.has_pattern for each in everyone]),
    }
    write_page(
        output,
        TEMPLATES / "measure.html",
        [*TEMPLATES.glob("*.js"), saved_report.TEMPLATES / "dom.js"],
        side=SIDE_NAMES[view],
        count=len(subjects),
        study=study,
        record=record,
        remarks=[remark for remark in remarks if remark not in on_calls],
        notes=[remark for remark in remarks if remark.startswith(COLUMNS_READ)],  # At the foot.
        rulers=rulers,
        points=points,
        photos=(
            (at, [row["filename"], row["sides"][view]["picture"]])
            for at, row in enumerate(rows)
            if at in shown
        ),
    )
