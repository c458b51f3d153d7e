"""Tables and folders that 0.3.0 read otherwise, laid out from the drawn sample data.

release_0_3/misread_run was begun on them with that release, by `begin`, and stopped at its first checkpoint.
"""

import shutil

import hybridwing_samples as samples
from hybridwing_api import train
from tiny import QUICK, SMALL_HEAD, TINY_TIMM

ERATO = "Heliconius erato"
TABLES = {
    "placeholders": (
        ["filename,subspecies,specimen,subspecies II,remarks"]
        + [f"p{n}.jpg,lativitta,no number,{'notabilis' * (n == 0)},{'hybrid?' * (n == 1)}" for n in range(5)],
        [f"p{n}.jpg" for n in range(5)],
    ),
    "drawers": (
        ["filename,subspecies", "a.jpg,hydara", "Tena 12.v.2019/b.jpg,hydara", "c 3.v.2019.jpg,hydara"],
        ["Drawer D/a.jpg", "Drawer V/a.jpg", "Tena 12.v.2019/b.jpg", "c 3.v.2019.jpg"],
    ),
    "darwin": (
        [
            "associatedMedia;scientificName;verbatimIdentification;identificationQualifier;taxonRank;dwc:catalogNumber",
            f"a.jpg;{ERATO} notabilis;{ERATO} notabilis x lativitta;;SUBSPECIES;1",
            f"b.jpg;{ERATO} notabilis;;Cf.;SUBSPECIES;1",
            f"c.jpg;{ERATO} notabilis;;cf.;SUBSPECIES;2",
            "d.jpg;Heliconius Kluk, 1780;;;GENUS;3",
            f"e.jpg;{ERATO} f. rubra;;;FORM;4",
        ],
        [f"{letter}.jpg" for letter in "abcde"],
    ),
    "numbers": (
        ["crop,CAMID,subspecies,view", "0001.jpg,2,venus,", "0002.jpg,1,cyrbia,", ",CAM7,venus,d", ",CAM7,venus,v"],
        ["0001.jpg", "0002.jpg", "CAM7_d.jpg", "CAM7_v.jpg", "9_CAM7_d.jpg"],
    ),
    "folders": (None, ["12.v.2019/hydara/a.jpg", "hydara/b.jpg", "form_d/c.jpg"]),
}  # fmt: skip


def lay_out(folder):
    photos, sources = iter(sorted((samples.TRAIN / "non-hybrid").iterdir())), []
    for name, (lines, files) in TABLES.items():
        for file in files:
            (folder / name / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(next(photos), folder / name / file)
        if lines:
            (folder / f"{name}.csv").write_text("\n".join(lines))
        sources.append((folder / (f"{name}.csv" if lines else name), folder / name))
    return sources


def begin(sources, out, **options):
    tables, folders = zip(*sources, strict=True)
    settings = [*TINY_TIMM, *QUICK, SMALL_HEAD, "frozen=true"]
    return train(tables, folders, out, recipe="paper-cpu", settings=settings, **options)
