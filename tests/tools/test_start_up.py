import subprocess
import sys

import hybridwing_samples as samples
from helpers import read_rows


def test_a_table_of_scores_waits_for_no_slow_import_but_torch(tmp_path):
    code = (
        "import sys, hybridwing_cli.main, hybridwing_api as api; api.predict(*sys.argv[1:]); "
        "print(*{'scipy', 'timm', 'hybridwing_train'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, min(samples.VAL.iterdir()), tmp_path / "out.csv"]
    assert subprocess.check_output(command, text=True).split() == []
    assert read_rows(tmp_path / "out.csv")[0]["score"]
