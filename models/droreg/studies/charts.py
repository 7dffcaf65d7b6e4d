"""A performance profile beside time against size."""

import io
from typing import Any

import numpy as np
import pandas as pd

from droreg._util.drawing import as_label
from droreg.results.figures import new_figure
from droreg.studies.measures import ratios, shifted_geometric_mean

_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^v"
_MAX_TICKS = 8


def charts(problems: pd.DataFrame, order: list[str]) -> bytes:
    """Return them as SVG. The legend lists the contenders in this order."""
    figure = new_figure(10.5, max(3.8, 0.22 * len(order)))
    profile, sizes = figure.subplots(1, 2)
    table = ratios(problems)
    lines = []
    widest = 1.5 * max(float(table.replace(np.inf, 1).fillna(1).to_numpy().max()), 1.5)
    for at, name in enumerate(order):
        style: dict[str, Any] = {"color": f"C{at % 10}", "linestyle": _DASHES[at // 10 % len(_DASHES)]}
        steps = np.sort(table[name][np.isfinite(table[name])])
        shares = np.arange(len(steps) + 1) / max(table[name].count(), 1)
        lines += profile.step([1, *steps, widest], [*shares, shares[-1]], where="post", **style)
        own = problems[problems["contender"] == name]
        # A line joins the sizes of one generator, and breaks at a failure.
        for _, series in own.groupby(own["instance"].str.replace(r"-n\d+-s\d+$", "", regex=True)):
            by_size = series.groupby("n_samples")
            means = (
                by_size["seconds"]
                .agg(shifted_geometric_mean, own["shift"].iloc[0])
                .where(by_size["success"].all())
            )
            sizes.plot(means.index, means, marker=_MARKERS[at % len(_MARKERS)], markersize=4, **style)
    profile.set(xscale="log", xlim=(1, widest), ylim=(-0.02, 1.02), title="Dolan–Moré profile")
    profile.set(xlabel="Within this factor of the fastest", ylabel="Share of the problems tried")
    sizes.set(title="Time against size, where all were solved", xlabel="Rows of data", ylabel="Seconds")
    if any(np.isfinite(line.get_ydata()).any() for line in sizes.lines):
        sizes.set(xscale="log", yscale="log")
    for axes in (profile, sizes):
        axes.xaxis.set_minor_formatter("")
        axes.xaxis.set_major_formatter("{x:,g}")
    profile.set_xticks(_round_factors(widest))
    if problems["n_samples"].nunique() <= _MAX_TICKS:
        sizes.set_xticks(problems["n_samples"].unique().astype(float))
    figure.legend(lines, list(map(as_label, order)), loc="outside right upper", fontsize="small")
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return svg.getvalue()


def _round_factors(widest: float) -> list[float]:
    """Return ticks from 1 to this. By default a logarithmic axis has a label only at each power of ten."""
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        factors = (step * 10**power for power in range(int(np.log10(widest)) + 1) for step in steps)
        if len(ticks := [factor for factor in factors if factor <= widest]) <= _MAX_TICKS:
            break
    return ticks
