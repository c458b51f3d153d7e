"""Telling states from patterns: shrinkage LDA, with chances that are calibrated on held-out specimens."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats
from sklearn.covariance import LedoitWolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestNeighbors

from hybridwing_api.measuring.space import all_cells, fit_axes

FEATURES = 40
FOLDS = 10
LEAST_EXAMPLES = 5  # Of each state.
# Held-out calls must close this much of the gap from guessing to all right, and not by luck.
LEAST_KAPPA, MOST_LUCK = 0.4, 0.001
FAR = 2.0  # Times the distance within which nine in ten scored specimens have a scored neighbour.


def features_of(patterns: np.ndarray) -> np.ndarray:
    """Principal components of the cells' square roots, in which a faint mark counts for more."""
    cells = np.sqrt(all_cells(patterns))
    return fit_axes(cells, FEATURES).transform(cells)


@dataclass(frozen=True)
class Discriminant:
    """What the scored specimens taught."""

    # [specimens, states]: the chances if all states were equally common. A scored one's are held out.
    likelihoods: np.ndarray
    refits: (
        np.ndarray
    )  # [FOLDS, specimens, states]: the same, as each fold's discriminant has them.
    confusion: np.ndarray  # [scored as, called as], of the held-out calls.

    @property
    def is_shown(self) -> bool:
        """Whether the wings show the states."""
        right, count = int(self.confusion.trace()), int(self.confusion.sum())
        guessed = self.confusion.sum(axis=0) @ self.confusion.sum(axis=1) / count**2
        luck = stats.binom.sf(right - 1, count, guessed)
        return bool(luck < MOST_LUCK and right / count - guessed >= LEAST_KAPPA * (1 - guessed))


def _by_state(decisions: np.ndarray) -> np.ndarray:
    """For two states, scikit-learn gives only the second's lead."""
    return decisions if decisions.ndim == 2 else np.c_[np.zeros_like(decisions), decisions]


def _chances(decisions: np.ndarray, softness: float, slips: float) -> np.ndarray:
    """LDA is too sure, and some share of wings mislead it altogether, such as worn ones."""
    softened = special.softmax(decisions / softness, axis=-1)
    return (1 - slips) * softened + slips / decisions.shape[-1]


def _calibrate(decisions: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The likeliest arguments of `_chances`. Half a slip is assumed, since none seen is not none."""
    weights = 1 / np.bincount(states)[states]
    weights /= weights.mean()

    def cost(logs: np.ndarray) -> float:
        own = _chances(decisions, *np.exp(logs))[np.arange(len(states)), states]
        return -(weights @ np.log(own) + 0.5 * logs[1])

    fits = (
        optimize.minimize(cost, [start, -3], bounds=[(0, 12), (-12, 0)]) for start in (0.5, 3, 6)
    )
    return np.exp(min(fits, key=lambda fit: fit.fun).x)


def find_far(features: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """Whether each is unlike every scored one. A discriminant would call it all the more surely."""
    neighbours = NearestNeighbors(n_neighbors=1).fit(features[scored])
    usual = np.quantile(neighbours.kneighbors()[0], 0.9)
    return neighbours.kneighbors(features)[0][:, 0] > FAR * usual


def learn(features: np.ndarray, scored: np.ndarray, states: np.ndarray) -> Discriminant:
    """`states` are those of the specimens that `scored` marks: LEAST_EXAMPLES or more of each."""
    counts = np.bincount(states)
    model = LinearDiscriminantAnalysis(
        solver="lsqr",
        priors=np.full(len(counts), 1 / len(counts)),
        covariance_estimator=LedoitWolf(store_precision=False),
    )
    examples = features[scored]
    folds = states.argsort(kind="stable").argsort() % FOLDS  # Each state is dealt round them.

    def decide(among: np.ndarray) -> np.ndarray:
        return _by_state(model.fit(examples[among], states[among]).decision_function(features))

    refits = np.stack([decide(folds != fold) for fold in range(FOLDS)])
    decisions = decide(folds >= 0)
    decisions[scored] = held_out = refits[folds, np.flatnonzero(scored)]
    confusion = np.zeros((len(counts),) * 2, int)
    np.add.at(confusion, (states, held_out.argmax(axis=1)), 1)
    calibration = _calibrate(held_out, states)
    return Discriminant(
        _chances(decisions, *calibration), _chances(refits, *calibration), confusion
    )


def without_trend(
    features: np.ndarray, scored: np.ndarray, states: np.ndarray, along: np.ndarray
) -> np.ndarray:
    """Less the way in which specimens of one state change along the transect.

    Otherwise a state that is hard to see is guessed from other genes, and takes on their cline.
    """
    along = np.nan_to_num((along - np.nanmean(along)) / np.nanstd(along))
    within = along[scored] - (np.bincount(states, along[scored]) / np.bincount(states))[states]
    # Shrunk, for when each state was scored at one place.
    return features - np.outer(along, within @ features[scored] / (within @ within + 2))


def with_prevalence(likelihoods: np.ndarray) -> np.ndarray:
    """The chances, given how common each state proves to be among these specimens (by EM)."""
    chances = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    for _ in range(30):
        chances = likelihoods * (chances.sum(axis=0) + 1)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances
