"""Training the challenge's method."""

from hybridwing_train.trainers.wings.trainer import WingsTrainer as WingsTrainer
