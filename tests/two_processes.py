"""Run by test_distributed.py, once in each of two processes: FOLDER is where it works."""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from hybridwing_train.engine import run
from hybridwing_train.engine.loop import Job, fit, map_rows
from hybridwing_train.recipes.files import load_recipe
from hybridwing_train.species.train import train_species
from tiny import QUICK, TINY_TIMM, train_sample

folder = Path(sys.argv[1])
recipe = load_recipe(
    "species",
    "resnet152",
    [*TINY_TIMM, "size=32", "batch_size=8", "min_photos=5", "epochs=2", "imbalance=oversample"],
)
toy = run.Run(folder / "toy", recipe.model_copy(update={"epochs": 1}), run.RunOptions())
toy.write_curves = lambda history: None
accelerator = toy.accelerator
facts = {"processes": accelerator.num_processes, "drawn": [], "validated": [], "saves": 0}


def read(rows, random):
    facts["drawn"].append(rows.tolist())
    return rows


def validate(rows):
    facts["validated"] += rows.tolist()
    return rows


strata = np.repeat([0, 1], [380, 20])
job = Job(
    strata,
    read,
    lambda rows, random: (torch.ones(len(rows), 1), torch.from_numpy(strata[rows])),
    dict,
)
fit(torch.nn.Linear(1, 2), job, toy)
facts["gathered"] = map_rows(accelerator, validate, np.arange(67)).tolist()

real_save, real_validation = run.save_model, Job.__init__


def counted_save(*arguments):
    facts["saves"] += 1
    real_save(*arguments)


class Stopped(Exception):
    pass


def stop_in_the_second_epoch(self, strata, read, augment, validate):
    epochs = []

    def validate_or_stop():
        epochs.append(1)
        if len(epochs) == 2:
            raise Stopped
        return validate()

    real_validation(self, strata, read, augment, validate_or_stop)


run.save_model = counted_save
train_species(folder / "species", folder / "species-run", recipe)
settings = [*TINY_TIMM, *QUICK, "epochs=3", "validate_every=1"]
train_sample(folder / "whole", "wings-cpu", *settings)
Job.__init__ = stop_in_the_second_epoch
try:
    train_sample(folder / "resumed", "wings-cpu", *settings)
except Stopped:
    accelerator.wait_for_everyone()
    facts["stopped"] = (folder / "resumed/checkpoint.pt").exists()
Job.__init__ = real_validation
train_sample(folder / "resumed", "wings-cpu", *settings, resume=True)
(folder / f"{accelerator.process_index}.json").write_text(json.dumps(facts))
