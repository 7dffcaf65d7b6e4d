"""Hunt for slow corners: in random cells, time `auto` against every installed solver and plain CVXPY.

It prints the cells in which `auto` was slow, the worst first. A rival is stopped at half of `auto`'s time.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import click

from droreg.solvers.survey import survey
from support.cells import Cell
from support.reports import echo_header
from support.timing import Solve, Timing, preload, timed

ALLOWED_RATIO = 3
LIMIT = 10
_WARM_UP = 4


@dataclass(frozen=True)
class Outcome:
    cell: Cell
    seconds: float
    has_finished: bool
    best: str
    best_seconds: float

    @property
    def ratio(self) -> float:
        return self.seconds / self.best_seconds

    def __str__(self) -> str:
        own = f"{'' if self.has_finished else 'over '}{self.seconds:.2f}"
        row = self.cell.seed, self.cell, own, self.best, f"{self.best_seconds:.2f}", f"{self.ratio:.1f}"
        return f"| {' | '.join(map(str, row))} |"


def rivals(cell: Cell, solvers: list[str]) -> Iterator[tuple[str, Solve]]:
    if cell.work == "fit":
        yield "CVXPY", cell.by_cvxpy
    for solver in solvers:
        yield solver, partial(cell.by_droreg, solver=solver)


def measured(cell: Cell, solvers: list[str], slow: float) -> Outcome:
    X, Y = cell.data()
    own = timed(partial(cell.by_droreg, solver="auto"), X, Y, cell.radius, LIMIT, warm_up=_WARM_UP)
    if own.objective is not None and math.isnan(own.objective):
        own = Timing(LIMIT)  # No verified optimum counts as no answer in the time.
    best, best_seconds = "auto", own.seconds
    for name, solve in rivals(cell, solvers) if own.seconds > slow else ():
        rival = timed(solve, X, Y, cell.radius, min(best_seconds, own.seconds / 2), warm_up=_WARM_UP)
        if rival.objective is None or math.isnan(rival.objective) or rival.seconds >= best_seconds:
            continue
        # CVXPY's answer is not verified, and may stop short. Two tuned fits may have different radii.
        if (
            cell.work != "tuned"
            and own.objective is not None
            and own.objective > rival.objective + 1e-4 * (abs(own.objective) + 0.1)
        ):
            raise click.ClickException(
                f"Cell {cell.seed}: {own.objective}, but {name} has {rival.objective}."
            )
        best, best_seconds = name, rival.seconds
    return Outcome(cell, own.seconds, own.objective is not None, best, best_seconds)


@click.command(help=__doc__)
@click.option("--cells", default=100, help="How many to draw.")
@click.option("--first", default=0, help="The seed of the first.")
@click.option("--size", default=1.0, help="Scales the most rows in a cell.")
@click.option("--slow", default=0.2, help="The seconds past which a cell is tried on the rivals.")
@click.option("--all", "shows_all", is_flag=True, help="Print the quick cells too.")
def main(cells: int, first: int, size: float, slow: float, shows_all: bool) -> None:
    preload("support.cells", "droreg.api", "droreg.estimators", "cvxpy")
    solvers = [solver.name for solver in survey() if solver.version]
    outcomes = []
    for seed in range(first, first + cells):
        outcomes.append(measured(Cell.drawn(seed, size), solvers, slow))
        click.echo(outcomes[-1], err=True)
    echo_header("Seed", "Cell", "`auto` s", "Best", "Best s", "`auto` / best")
    for outcome in sorted(outcomes, key=lambda outcome: -outcome.ratio):
        if shows_all or outcome.seconds > slow:
            click.echo(outcome)
    beaten = sum(outcome.ratio > ALLOWED_RATIO for outcome in outcomes)
    click.echo(
        f"In {beaten} of {cells} cells, auto took over {ALLOWED_RATIO} times as long as the best.", err=True
    )
