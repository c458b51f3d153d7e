"""A frequency from uncertain states.

Evidence is [specimens, states]: each state's likelihood. The states count 0, 1 and so on of the
thing whose frequency is wanted, as a genotype counts an allele, and are binomial at one place.
"""

import math

import numpy as np
from scipy import special

Estimate = tuple[float, float | None, float | None]  # With its 95% interval.
_TAILS = np.array([0.025, 0.975])
# Spaced so that each stands for an equal share of Jeffreys' prior.
_GRID = np.sin(np.linspace(0, np.pi / 2, 501)) ** 2


def state_shares(frequencies: np.ndarray, states: int) -> np.ndarray:
    """[frequencies, states]"""
    rest = 1 - frequencies
    shares = [
        math.comb(states - 1, count) * frequencies**count * rest ** (states - 1 - count)
        for count in range(states)
    ]
    return np.stack(shares, axis=-1)


def jeffreys_interval(count: int, among: int) -> tuple[float, float]:
    """Of a plain count."""
    low, high = special.betaincinv(count + 0.5, among - count + 0.5, _TAILS)
    return float(low) * (count > 0), float(high) if count < among else 1.0


def frequency_of(evidence: np.ndarray) -> Estimate:
    """The likeliest, with Jeffreys' interval. Where the states are certain, it is their plain share."""
    states = evidence.shape[1]
    shares = state_shares(_GRID, states)
    logs = np.log((shares @ evidence.T).clip(1e-300)).sum(axis=1)
    chances = evidence * shares[logs.argmax()]  # One step of EM leaves the grid.
    best = float((chances @ np.arange(states) / chances.sum(axis=1)).mean() / (states - 1))
    weights = np.exp(logs - logs.max())
    below = np.r_[0, np.cumsum(weights[1:] + weights[:-1])]
    low, high = np.interp(_TAILS, below / below[-1], _GRID).tolist()
    return best, min(low, best), max(high, best)


def mean_of(values: np.ndarray) -> Estimate:
    """With Student's interval, which one value does not give."""
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return mean, None, None
    reach = float(special.stdtrit(count - 1, _TAILS[1]) * values.std(ddof=1) / count**0.5)
    return mean, mean - reach, mean + reach


def estimate(evidence: np.ndarray) -> Estimate:
    """Of states, or of [specimens] numbers."""
    return frequency_of(evidence) if evidence.ndim == 2 else mean_of(evidence)
