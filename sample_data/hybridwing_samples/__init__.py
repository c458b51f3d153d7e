"""Drawn wings in the challenge's formats, for demos and tests. No real butterfly is among them."""

from pathlib import Path

FOLDER = Path(__file__).parent
TRAIN_TABLE, TRAIN = FOLDER / "train.csv", FOLDER / "train"
REFERENCE, VAL = FOLDER / "ref_val.csv", FOLDER / "val"
ZONE_TABLE, ZONE = FOLDER / "zone.csv", FOLDER / "zone"
