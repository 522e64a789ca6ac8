"""The figure of maximum coverage against size or cost."""

from satred.formatting.plot_style import COLOURS, Figure, create_figure, save_figure
from satred.reduction.results import Curve
from satred.runtime.files import FilePath


def plot_coverage(curve: Curve, path: FilePath | None = None) -> Figure:
    """Plot the coverage and the unseparated pairs. The log scale of the latter resolves the last steps."""
    costs = [float(point.cost) for point in curve.points]
    percentages = [100 * point.coverage for point in curve.points]
    pair_counts = [point.unseparated for point in curve.points]
    with create_figure(8, 3.2) as figure:
        coverage_axes, pair_axes = figure.subplots(1, 2, sharex=True)
        for axes, values in ((coverage_axes, percentages), (pair_axes, pair_counts)):
            axes.step(costs, values, "o-", where="post", color=COLOURS[0], markersize=3, clip_on=False)
            axes.set_xlabel("cost" if curve.measure == "cost" else "number of attributes")
            axes.xaxis.get_major_locator().set_params(integer=curve.measure == "size")
            axes.grid()
        coverage_axes.set(ylabel="required pairs separated, %", ylim=(0, 100))
        pair_axes.set_yscale("symlog", linthresh=1)
        pair_axes.yaxis.set_major_formatter("{x:,.0f}")
        pair_axes.set(ylabel="unseparated pairs", ylim=(0, None))
        figure.suptitle(f"Best coverage under {curve.criterion}" + ("" if curve.complete else " (PARTIAL)"))
    if path is not None:
        save_figure(figure, path)
    return figure
