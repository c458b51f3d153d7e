"""How often the 95% intervals hold the true figure: python -m benchmarks.coverage [SAMPLES]

Scores are normal, and the hybrids' lie higher by some standard deviations. The difference is that of
two entries' recalls, whose scores are correlated, and of which the second has 0.5 less of that lead.
"""

import sys

import numpy as np
from scipy.stats import norm

from hybridwing_score import intervals, metrics
from hybridwing_score.intervals import bootstrap, interval

CASES = [(10, 20, 3.0), (10, 200, 3.0), (10, 200, 1.0), (100, 20, 3.0), (100, 400, 2.0)]
RESAMPLES = 200


def true_figures(hybrids: int, pure: int, lead: float) -> dict[str, float]:
    cuts = lead + norm.ppf((np.arange(10_000) + 0.5) / 10_000)
    found = hybrids * norm.sf(cuts - lead)
    return {
        "recall": norm.sf(norm.ppf(metrics.TARGET) - lead),
        "average_precision": np.mean(found / (found + pure * norm.sf(cuts))),
        "roc_auc": norm.cdf(lead / np.sqrt(2)),
    }


def coverage(hybrids: int, pure: int, lead: float, samples: int) -> np.ndarray:
    labels = metrics.Labels.plain(np.arange(hybrids + pure) < hybrids)
    truth, random, held = true_figures(hybrids, pure, lead), np.random.default_rng(0), []
    truth["difference"] = truth["recall"] - true_figures(hybrids, pure, lead - 0.5)["recall"]
    for _ in range(samples):
        noise, other = random.normal(size=(2, hybrids + pure))
        first = noise + lead * labels.hybrid
        second = 0.8 * noise + 0.6 * other + (lead - 0.5) * labels.hybrid
        draws, rival = (bootstrap(labels, each, resamples=RESAMPLES) for each in (first, second))
        draws["difference"] = intervals.lead(draws["recall"], rival["recall"])
        ends = {key: interval(draws[key]) for key in truth}
        held.append([low <= truth[key] <= high for key, (low, high) in ends.items()])
    return np.mean(held, axis=0)


if __name__ == "__main__":
    print(
        "| Hybrids | Non-hybrids | Lead | Recall | AP | ROC AUC | Difference |",
        "|---" * 7 + "|",
        sep="\n",
    )
    for case in CASES:
        shares = coverage(*case, int(sys.argv[1]) if sys.argv[1:] else 200)
        print("|", " | ".join([*map(str, case), *(f"{share:.0%}" for share in shares)]), "|")
