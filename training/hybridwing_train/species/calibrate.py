"""Temperature scaling and the confidence threshold, both fitted on validation photos."""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import binomtest

from hybridwing.species_classifier import Calibration
from hybridwing_io.pages import percent
from hybridwing_score.metrics import curve


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature under which the labels are likeliest."""

    def loss(log_temperature: float) -> float:
        logs = log_softmax(logits / math.exp(log_temperature), axis=1)
        return -logs[np.arange(len(labels)), labels].mean()

    return math.exp(minimize_scalar(loss, bounds=(-2, 3), method="bounded").x)


def accuracy_by_coverage(
    confidence: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each distinct confidence, from the highest: it, the photos accepted, and those named rightly."""
    correct, wrong = curve(right, confidence)
    return np.unique(confidence)[::-1], (correct + wrong)[1:], correct[1:]


def calibrate(
    logits: np.ndarray, labels: np.ndarray, offsets: np.ndarray, target: float
) -> Calibration:
    """The temperature, and the lowest confidence at which accepted photos reach `target` accuracy."""
    temperature = fit_temperature(logits + offsets, labels)
    probabilities = Calibration(offsets.tolist(), temperature, None).probabilities(logits)
    levels, accepted, correct = accuracy_by_coverage(
        probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    )
    reaching = np.nonzero(correct >= target * accepted)[0]
    if not len(reaching):
        caveat = f"No confidence reached {percent(target)} accuracy on validation, so every photo is for review."
        return Calibration(offsets.tolist(), temperature, None, caveat)

    last = reaching[-1]
    test = binomtest(int(correct[last]), int(accepted[last]), alternative="greater")
    needed = math.ceil(math.log(0.05) / math.log(target))
    caveat = ""
    if accepted[last] < needed:
        caveat = (
            f"Too few photos to support {percent(target)} accuracy: validation accepted {accepted[last]}, which "
            f"shows only {percent(test.proportion_ci().low)} or better (95% confidence). "
            f"It takes {needed} with no mistake."
        )
    return Calibration(offsets.tolist(), temperature, float(levels[last]), caveat)
