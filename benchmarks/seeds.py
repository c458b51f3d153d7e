"""How often `compare` says that two methods differ: python -m benchmarks.seeds [SAMPLES]

Scores are normal, and the hybrids' lie higher by a lead that varies from seed to seed. Each photo is
easy or hard for all entries, and has further noise for each method and for each seed.
"""

import sys

import numpy as np

from hybridwing_score import metrics
from hybridwing_score.intervals import bootstrap, interval, lead
from hybridwing_score.seeds import pooled_draws

HYBRIDS, PURE, SEEDS, RESAMPLES = 100, 400, 3, 200
CASES = [(2.0, 2.0, 0.1), (2.0, 2.0, 0.4), (2.5, 1.5, 0.1), (2.5, 1.5, 0.4)]
LABELS = metrics.Labels.plain(np.arange(HYBRIDS + PURE) < HYBRIDS)


def first_and_pooled(
    shared: np.ndarray, usual_lead: float, spread: float, random: np.random.Generator
) -> list[np.ndarray]:
    own = 0.8 * shared + 0.4 * random.normal(size=len(shared))
    entries = [
        own
        + 0.45 * random.normal(size=len(own))
        + random.normal(usual_lead, spread) * LABELS.hybrid
        for _ in range(SEEDS)
    ]
    recalls = [metrics.leaderboard(LABELS, scores)["recall"] for scores in entries]
    draws = [bootstrap(LABELS, scores, resamples=RESAMPLES)["recall"] for scores in entries]
    return [draws[0], pooled_draws(recalls, draws, random)]


def shares_told_apart(first: float, second: float, spread: float, samples: int) -> np.ndarray:
    random, verdicts = np.random.default_rng(0), []
    for _ in range(samples):
        shared = random.normal(size=HYBRIDS + PURE)
        methods = [first_and_pooled(shared, each, spread, random) for each in (first, second)]
        ends = [interval(lead(*draws)) for draws in zip(*methods, strict=True)]
        verdicts.append([low > 0 or high < 0 for low, high in ends])
    return np.mean(verdicts, axis=0)


if __name__ == "__main__":
    print("| Leads | Spread of seeds | One seed each | Three, pooled |", "|---" * 4 + "|", sep="\n")
    for first, second, spread in CASES:
        one, pooled = shares_told_apart(
            first, second, spread, int(sys.argv[1]) if sys.argv[1:] else 100
        )
        print(f"| {first} and {second} | {spread} | {one:.0%} | {pooled:.0%} |", flush=True)
