"""Fitting one cline by maximum likelihood: 1 / (1 + exp(-4 (x - centre) / width)).

The width is the inverse of the steepest slope. Intervals come from the profile likelihood, widened
where specimens or sites scatter more than the model allows.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from hybridwing_api.measuring.zones.frequencies import state_shares

LEAST_PLACES = 4
END, LEAST_AT_END = 0.2, 5  # So many specimens must lie where the curve is so near 0, and 1.
MOST_LUCK = 0.001  # That a trait with no cline shows one so clear.
DROP = special.chdtri(1, 0.05) / 2  # Of the log likelihood, at the ends of a 95% interval.
NEARBY = 0.1  # Of the width. Specimens so close may share a brood, or their drift.
MOST_SURPRISE = 0.01  # About the chance that any specimen of a true cline is called a misfit.
ON_SLOPE = 0.01  # Where the curve is so far from both its ends.
STEP_DISPERSION = -np.log(0.025) / DROP  # At a step the usual drop is too small; this one is exact.
FITTED, STEP = "fitted", "steeper than the sites can show"
FEW_PLACES, NO_CLINE, ONE_END = "too few places or specimens", "no cline", "an end is not sampled"

# The centre and the log of the width, where the sampled stretch runs from 0 to 1.
CENTRE, WIDTH = range(2)
_BOUNDS = (-1.0, 2.0), (np.log(1e-4), np.log(20))
_STARTS = np.linspace(0, 1, 13), np.log([0.003, 0.03, 0.1, 0.3, 1])
_STEPS = 0.02, 0.3


@dataclass(frozen=True)
class Cline:
    """Each number is the estimate, and then its interval. None is given that the data don't hold."""

    status: str
    centre: tuple[float, float, float] | None = None
    width: tuple[float | None, float, float] | None = None
    ends: tuple[float, float] | None = None  # What the curve runs from, and to.
    widening: float | None = None  # The most by which scatter has stretched an interval.


class _States:
    """Uncertain states, whose frequency runs from 0 to 1."""

    freedom = 1  # The parameters that a cline has, and a flat line lacks.

    def __init__(self, evidence: np.ndarray) -> None:
        self.evidence, self.counts = evidence, np.arange(evidence.shape[1])

    def _joint(self, curve: np.ndarray) -> np.ndarray:
        return self.evidence * state_shares(curve.clip(1e-12, 1 - 1e-12), len(self.counts))

    def log_likelihood(self, curve: np.ndarray) -> float:
        return float(np.log(self._joint(curve).sum(axis=1)).sum())

    def ends(self, curve: np.ndarray) -> tuple[float, float]:
        return 0.0, 1.0

    def working(self, curve: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each specimen's residual, weight and derivatives, given those of the curve's logit."""
        chances = self._joint(curve)
        chances /= chances.sum(axis=1, keepdims=True)
        mean, most = chances @ self.counts, self.counts[-1]
        doubt = chances @ self.counts**2 - mean**2
        return mean - most * curve, most * curve * (1 - curve) - doubt, slopes


class _Numbers:
    """An index, which scatters normally about a curve.

    Its ends are fitted between 0 and 1, since wings from another camera fall short of typical ones.
    """

    freedom = 3

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def ends(self, curve: np.ndarray) -> tuple[float, float]:
        fit = optimize.lsq_linear(np.c_[1 - curve, curve], self.values, (0, 1), method="bvls")
        return float(fit.x[0]), float(fit.x[1])

    def _residuals(self, curve: np.ndarray) -> tuple[np.ndarray, float]:
        start, end = self.ends(curve)
        residuals = self.values - start - (end - start) * curve
        return residuals, max(residuals @ residuals / len(curve), 1e-8)

    def log_likelihood(self, curve: np.ndarray) -> float:
        # The variance has lost a degree of freedom to each of the four parameters, and itself.
        return float(-(len(curve) - 5) / 2 * np.log(self._residuals(curve)[1]))

    def working(self, curve: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, ...]:
        (start, end), (residuals, variance) = self.ends(curve), self._residuals(curve)
        steepness = (end - start) * curve * (1 - curve)
        slopes = np.c_[slopes * steepness[:, None], curve, 1 - curve]
        return residuals / variance, np.full(len(curve), 1 / variance), slopes


def _climb(
    height: Callable[[np.ndarray], float], starts: Iterable[Sequence[float]], axes: list[int]
) -> tuple[np.ndarray, float]:
    """The top, from the best of some starts. A steep cline's likelihood has ledges, so no gradient."""
    start = max(map(np.array, starts), key=height)
    simplex = np.vstack([start, start + np.diag([_STEPS[axis] for axis in axes])])
    found = optimize.minimize(
        lambda point: -height(point),
        start,
        method="Nelder-Mead",
        bounds=[_BOUNDS[axis] for axis in axes],
        options={"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-5},
    )
    return found.x, -found.fun


def _neighbourhoods(along: np.ndarray, reach: float) -> np.ndarray:
    """Each specimen's number. With a GPS reading for each, no two share a place exactly."""
    firsts = [along.min()]
    for place in np.unique(along):
        if place > firsts[-1] + reach:
            firsts.append(place)
    return np.searchsorted(firsts, along, side="right") - 1


class _Fit:
    """The likeliest curve that runs one way: 1 if it rises, and -1 if it falls."""

    def __init__(self, data: _States | _Numbers, along: np.ndarray, way: int) -> None:
        self.data, self.along, self.way = data, along, way
        self.best, self.top = _climb(self.height, itertools.product(*_STARTS), [CENTRE, WIDTH])
        self.curve = special.expit(self.logits(self.best))

    def logits(self, point: np.ndarray) -> np.ndarray:
        return self.way * 4 * (self.along - point[CENTRE]) / np.exp(point[WIDTH])

    def height(self, point: np.ndarray) -> float:
        return self.data.log_likelihood(special.expit(self.logits(point)))

    def drop(self, axis: int, value: float) -> float:
        """The log likelihood that is lost by holding one parameter at a value."""
        other = 1 - axis

        def height(free: np.ndarray) -> float:
            return self.height(np.array([value, free[0]] if axis == CENTRE else [free[0], value]))

        # A very narrow cline fits best on a place, between which the likelihood is flat.
        nearest = [self.along[abs(self.along - self.best[CENTRE]).argmin()]] * (other == CENTRE)
        starts = ([start] for start in (self.best[other], *nearest, *_STARTS[other]))
        return self.top - _climb(height, starts, [other])[1]

    def limit(self, axis: int, side: int, drop: float) -> float:
        """The lower (0) or upper (1) end of a parameter's interval, or else its bound."""
        inner, step = self.best[axis], _STEPS[axis] * (2 * side - 1)
        while inner != _BOUNDS[axis][side]:
            outer = float(np.clip(inner + step, *_BOUNDS[axis]))
            if self.drop(axis, outer) > drop:
                return optimize.brentq(
                    lambda value: self.drop(axis, value) - drop, inner, outer, xtol=abs(step) / 200
                )
            inner, step = outer, 2 * step
        return inner

    def dispersion(self, refits: Sequence[np.ndarray]) -> np.ndarray:
        """Of the centre and the width: the sandwich variance over the model's, and at least 1.

        By specimens, it answers to a lack of heterozygotes; by places, to drift, broods and misfit.
        The jackknife variance of the calls' `refits` is added.
        """
        to_centre = np.full(len(self.along), self.way * 4 / np.exp(self.best[WIDTH]))
        slopes = -np.c_[to_centre, self.logits(self.best)]
        residuals, weights, slopes = self.data.working(self.curve, slopes)
        covariance = np.linalg.pinv(slopes.T @ (weights[:, None] * slopes), 1e-10, hermitian=True)
        pulls, variances = slopes @ covariance, covariance.diagonal()[:2].clip(1e-12)
        leverages, ratios = weights * (pulls * slopes).sum(axis=1), [np.ones(2)]
        places = _neighbourhoods(self.along, NEARBY * np.exp(self.best[WIDTH]))
        for groups in np.arange(len(self.along)), places:
            moves = np.array([np.bincount(groups, residuals * pull) for pull in pulls.T[:2]])
            sandwich = (moves**2 / (1 - np.bincount(groups, leverages)).clip(0.1, 1)).sum(axis=1)
            ratios.append(sandwich / variances)
        shifts = [_States(each).working(self.curve, slopes)[0] @ pulls[:, :2] for each in refits]
        jackknife = (len(shifts) - 1) * np.var(shifts, axis=0) if shifts else 0
        return np.max(ratios, axis=0) + jackknife / variances


def _flat_top(data: _States | _Numbers, count: int) -> float:
    flat = optimize.minimize_scalar(
        lambda level: -data.log_likelihood(np.full(count, level)), bounds=(0, 1)
    )
    return -flat.fun


def fit_cline(along: np.ndarray, evidence: np.ndarray, refits: Sequence[np.ndarray] = ()) -> Cline:
    """`evidence` is as `frequencies` has it, or else [specimens] values of the index."""
    if len(np.unique(along)) < LEAST_PLACES or len(along) < 2 * LEAST_AT_END:
        return Cline(FEW_PLACES)
    first, stretch = float(along.min()), float(np.ptp(along))
    data = _States(evidence) if evidence.ndim == 2 else _Numbers(evidence)
    ways = (1, -1) if evidence.ndim == 2 else (1,)  # Free ends can run either way.
    fits = (_Fit(data, (along - first) / stretch, way) for way in ways)
    fit = max(fits, key=lambda each: each.top)
    gain = fit.top - _flat_top(data, len(along))
    if 2 * gain < special.chdtri(data.freedom, MOST_LUCK):
        return Cline(NO_CLINE)
    start, end = data.ends(fit.curve)
    heights = start + (end - start) * fit.curve
    if min((heights < END).sum(), (heights > 1 - END).sum()) < LEAST_AT_END:
        return Cline(ONE_END)

    # With fewer than two places on the slope, a still narrower cline would fit as well.
    is_step = len(np.unique(along[abs(fit.curve - 0.5) < 0.5 - ON_SLOPE])) < 2
    dispersion = np.full(2, STEP_DISPERSION) if is_step else fit.dispersion(refits)
    centres, widths = (
        [fit.limit(axis, side, DROP * dispersion[axis]) for side in (0, 1)]
        for axis in (CENTRE, WIDTH)
    )
    if centres[0] <= 0 or centres[1] >= 1 or widths[1] >= _BOUNDS[WIDTH][1]:
        return Cline(ONE_END)
    middle = np.mean(centres) if is_step else fit.best[CENTRE]
    centre, low, high = (float(first + stretch * each) for each in (middle, *centres))
    width, least, most = (float(stretch * np.exp(each)) for each in (fit.best[WIDTH], *widths))
    if is_step or widths[0] == _BOUNDS[WIDTH][0]:
        least = 0.0
    return Cline(
        STEP if is_step else FITTED,
        (centre, low, high),
        (None if is_step else width, least, most),
        (start, end) if fit.way > 0 else (end, start),
        float(dispersion.max() ** 0.5),
    )


def find_misfits(cline: Cline, along: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Whether each specimen's state is all but impossible at its place. One such widens a cline."""
    if not (cline.centre and cline.width and cline.width[0] and cline.ends and evidence.ndim == 2):
        return np.zeros(len(along), bool)
    start, end = cline.ends
    curve = start + (end - start) * special.expit(4 * (along - cline.centre[0]) / cline.width[0])
    chances = (evidence * state_shares(curve, evidence.shape[1])).sum(axis=1) / evidence.max(axis=1)
    return chances < MOST_SURPRISE / len(along)
