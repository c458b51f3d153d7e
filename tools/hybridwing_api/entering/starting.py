"""`init`: a small working submission to edit."""

from pathlib import Path

from hybridwing_api.entering.descriptions import EDITABLE_MODEL
from hybridwing_io.outputs import PathLike, claim_folder


def _templates(name: str) -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in Path(__file__).with_name(name).glob("*.txt")}


def starter_files() -> dict[str, bytes]:
    """The submission's files, by name."""
    return _templates("starter")


def _around(model: PathLike) -> dict[str, Path | bytes]:
    # These need torch, which the plain starter can do without.
    from hybridwing.saved.models import CARD
    from hybridwing.wings.finder import WEIGHTS
    from hybridwing_api.entering.model_zip import entry_files, open_for_entry

    files = entry_files(model, open_for_entry(model).method, EDITABLE_MODEL)
    # Under its usual name, `pack` would ask whether the card is needed.
    if card := files.pop(f"{EDITABLE_MODEL}/{CARD}", None):
        files["model_card.md"] = card
    return {
        **starter_files(),
        **_templates("around_model"),
        **files,
        f"hybridwing/wings/{WEIGHTS.name}": WEIGHTS,
    }


def init(folder: PathLike, *, model: PathLike | None = None, force: bool = False) -> Path:
    """Write a submission into a folder, and return that: the starter, or one around a model."""
    files = _around(model) if model else {**starter_files()}
    inputs = [content for content in files.values() if isinstance(content, Path)]
    with claim_folder(Path(folder), files, inputs, force) as outputs:
        for name, content in files.items():
            with outputs[name].replacing() as draft:
                draft.write_bytes(content.read_bytes() if isinstance(content, Path) else content)
    return Path(folder)
