"""The plots of the results page."""

import numpy as np

from hybridwing_io.pages import new_plot, plot_url
from hybridwing_score import metrics
from hybridwing_score.details import TITLES

MOST_POINTS = 2000


def draw_plots(labels: metrics.Labels, scores: np.ndarray, target: float) -> dict[str, str]:
    """Image addresses by title."""
    precision, precision_axes = new_plot("Precision and recall", "Recall", "Precision")
    roc, roc_axes = new_plot("ROC", "False-alarm rate", "Recall")
    for name, title in TITLES.items():
        rows = labels.within(name)
        if metrics.has_both(labels.hybrid[rows]):
            found, false = metrics.curve(labels.hybrid[rows], scores[rows])
            shown = np.unique(np.linspace(1, len(found) - 1, MOST_POINTS).astype(int))
            found, false = found[shown], false[shown]
            precisions = found / (found + false)
            recalls = np.r_[0, found / found[-1]]
            precision_axes.step(recalls, np.r_[precisions[0], precisions], label=title)
            roc_axes.plot(np.r_[0, false / false[-1]], recalls, label=title)
    figures = {}
    if roc_axes.lines:
        roc_axes.axvline(1 - target, color="grey", linestyle=":")
        roc_axes.legend(fontsize="small")
        precision_axes.legend(fontsize="small")
        figures = {"Precision and recall": precision, "ROC": roc}

    for name in ("A", "mimic", metrics.ALL):
        rows = labels.within(name)
        if not rows.any():
            continue
        figure, axes = new_plot(f"Scores: {TITLES[name]}", "Score", "Photos")
        edges = np.histogram_bin_edges(scores[rows], 40)
        for label, wanted in (("Non-hybrids", False), ("Hybrids", True)):
            counts = np.histogram(scores[rows & (labels.hybrid == wanted)], edges)[0]
            axes.stairs(counts, edges, fill=True, alpha=0.6, label=label)
        if (cut := metrics.species_threshold(labels, scores, name, target)) is not None:
            axes.axvline(cut, color="black", linestyle=":", label="Threshold")
        axes.legend(fontsize="small")
        figures[axes.get_title()] = figure
    return {title: plot_url(figure) for title, figure in figures.items()}
