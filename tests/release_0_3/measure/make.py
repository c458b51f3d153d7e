"""Made this folder, with release 0.3 (5184fbc): a `measure` that was killed, and what finishing it gave."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import hybridwing_api as api
import hybridwing_samples as samples
from hybridwing import parallel
from hybridwing_api.measuring import measure as measuring
from hybridwing_io.outputs import Output

HERE = Path(__file__).resolve().parent
PHOTOS = {"a.jpg": "01", "b.jpg": "05", "c.jpg": "02"}
TABLE = (
    "filename,subspecies,altitude\na.jpg,lativitta,400\nb.jpg,notabilis,1200\nc.jpg,lativitta,500\n"
)
OPTIONS = {"between": ("notabilis", "lativitta"), "along": "altitude", "pixels_per_mm": 2}


def measure():
    api.measure(HERE / "photos", HERE / "photos/patterns", labels=HERE / "table.csv", **OPTIONS)


def measure_until_killed():
    """It dies between writing the last photo's second cut-out and giving it its name."""
    require_free, journalled = Output.require_free, measuring.journalled

    def die_there(output):
        if output.path.name == "c.jpg.forewing-right.png":
            time.sleep(1)  # For the rows before it to be stored.
            os._exit(9)
        require_free(output)

    def record_settings(out, photos, settings, work):
        (HERE / "settings.txt").write_text(settings)
        return journalled(out, photos, settings, work)

    parallel.PHOTOS_AT_ONCE, Output.require_free = 1, die_there
    measuring.journalled = record_settings
    measure()


if sys.argv[1:]:
    measure_until_killed()
else:
    (HERE / "photos").mkdir()
    for name, number in PHOTOS.items():
        shutil.copy(samples.VAL / f"drawn_val_{number}.jpg", HERE / "photos" / name)
    (HERE / "table.csv").write_text(TABLE)
    subprocess.run([sys.executable, __file__, "killed"], env=os.environ | {"OMP_NUM_THREADS": "1"})
    shutil.copytree(HERE / "photos/patterns", HERE / "killed")
    measure()
    (HERE / "finished").mkdir()
    for name in "wings.csv", "specimens.csv":
        shutil.copy(HERE / "photos/patterns" / name, HERE / "finished")
    shutil.rmtree(HERE / "photos/patterns")
    (HERE / "killed").rename(HERE / "photos/patterns")
