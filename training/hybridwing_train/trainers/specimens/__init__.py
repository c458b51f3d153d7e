"""Training the method for collections."""

from hybridwing_train.trainers.specimens.trainer import SpecimensTrainer as SpecimensTrainer
