import numpy as np
import pytest

from helpers import make_zip
from hybridwing_api.entering.audit import audit
from hybridwing_samples.draw import pattern_of
from hybridwing_samples.wings import draw_specimen

MODEL = """
import numpy as np
class Model:
    def load(self): pass
    def predict(self, image):
        pixels = np.asarray(image.convert("RGB"), float)
        print("no wings" * bool(pixels.min() > 90))
        return float({})
"""
READS_BACKDROP = "pixels[2, 2, 2] - pixels[2, 2, 1]"
READS_WINGS = "(pixels[..., 0] - pixels[..., 2] > 150).mean()"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Only the hybrids have orange, and only the non-hybrids lie on green."""
    folder, random = tmp_path_factory.mktemp("audit"), np.random.default_rng(0)
    lines = ["filename,hybrid_stat,ssp_indicator"]
    for number in range(8):
        name, backdrop = [
            ("notabilis", (145, 215, 105)),
            ("lativitta x notabilis", (190, 190, 190)),
        ][number % 2]
        draw_specimen(pattern_of(name), random, backdrop).resize((336, 224)).save(
            folder / f"{number}.png"
        )
        lines.append(f"{number}.png,{number % 2},major")
    (folder / "ref.csv").write_text("\n".join(lines))
    return folder


@pytest.mark.parametrize(
    ("reading", "areas", "verdict"),
    [
        (READS_WINGS, [1, 1, 0.5, 1, 1], "comes from the wings"),
        (READS_BACKDROP, [1, 0.5, 1], "mostly from the backdrop"),
    ],
)
def test_the_audit_finds_what_a_submission_reads(tmp_path, capfd, folder, reading, areas, verdict):
    submission = make_zip(tmp_path / "s.zip", {"model.py": MODEL.format(reading)})
    result = audit(submission, folder, folder / "ref.csv", tmp_path, turned=len(areas) == 5)
    said = capfd.readouterr().out
    assert said.count("\n") == 8 * (len(areas) - 1) and "no wings" not in said
    assert [condition["roc_auc"] for condition in result["conditions"].values()] == areas
    assert (
        verdict in result["verdict"] and result["verdict"] in (tmp_path / "audit.html").read_text()
    )
    assert {colour: row["hybrids"] for colour, row in result["backdrops"].items()} == {
        "green": 0,
        "grey": 4,
    }
