"""A run's loss and validation figures, as a table and as a picture."""

from matplotlib.figure import Figure

History = list[dict[str, float]]  # One entry for each validation: epoch, loss, then figures.


def tabulate(history: History) -> str:
    """The text of a CSV file."""
    names = list(history[0])
    rows = [names] + [[f"{epoch[name]:.6g}" for name in names] for epoch in history]
    return "".join(",".join(row) + "\n" for row in rows)


def draw_curves(history: History) -> Figure:
    """The loss beside the validation figures."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    loss, validation = figure.subplots(1, 2)
    epochs = [entry["epoch"] for entry in history]
    for name in list(history[0])[1:]:
        axes = loss if name == "loss" else validation
        axes.plot(epochs, [entry[name] for entry in history], ".-", label=name)
    loss.set(title="Training loss", xlabel="Epoch")
    validation.set(title="Validation", xlabel="Epoch")
    validation.legend()
    return figure
