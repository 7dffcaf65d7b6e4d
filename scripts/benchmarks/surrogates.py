"""Measure what `embed(max_planes=20)` costs in held-out error, and what it saves in a plan of 24 periods."""

from itertools import pairwise
from pathlib import Path
from time import process_time

import click
import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.repn import generate_standard_repn

import droreg
from droreg.aliases import Floats, Model
from support.reports import echo_header, echo_row

PLANES = 20
PERIODS = 24
# The model, the response and the predictors of each file.
CASES = {
    "power_plant": ("convex", "PE", ["AT", "V", "AP", "RH"]),
    "nber_ces": ("concave", "Y", ["K", "L", "M"]),
    "cps1988": ("concave", "wage", ["education", "experience"]),
}


def held_out_error(block: Model, rows: pd.DataFrame, sign: int) -> float:
    """Read the planes back from the block's rows, and give their envelope's mean absolute error."""
    scaled = (rows - pd.Series(dict(block.centre))) / pd.Series(dict(block.unit))

    def heights(row: Model) -> Floats:
        terms = generate_standard_repn(row.body)
        slopes = {id(each): -coef for each, coef in zip(terms.linear_vars, terms.linear_coefs, strict=True)}
        rise = sum(slopes.get(id(x), 0) * scaled[name] for name, x in block.scaled_x.items())
        return np.asarray(rise + (row.lb if sign > 0 else row.ub))

    envelope = sign * np.max([sign * heights(row) for row in block.plane.values()], axis=0)
    return float(np.abs(scaled.iloc[:, -1] - envelope).mean())


def plan_seconds(blocks: list[Model], sign: int) -> float:
    """Each period has its own prices for x, which may move by half its spread from one to the next."""
    rng = np.random.default_rng(25)
    plan, costs = pyo.ConcreteModel(), []
    for number, block in enumerate(blocks):
        plan.add_component(f"period_{number}", block)
        costs += [sign * y for y in block.scaled_y.values()]
        costs += [rng.normal(0, 0.3) * x for x in block.scaled_x.values()]
    plan.ramp = pyo.ConstraintList()
    for before, after in pairwise(blocks):
        for name in before.predictors:
            plan.ramp.add((-0.5, after.scaled_x[name] - before.scaled_x[name], 0.5))
    plan.cost = pyo.Objective(expr=sum(costs))
    start = process_time()
    pyo.assert_optimal_termination(pyo.SolverFactory("highs").solve(plan))
    return process_time() - start


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--rows", default=3000, help="How many are fitted. As many again are held out.")
def main(folder: Path, rows: int) -> None:
    echo_header("Data", "Planes", f"Error with {PLANES} / with all", "Plan s, all", f"With {PLANES}", "Ratio")
    for name, (model, response, predictors) in CASES.items():
        table = pd.read_csv(next(folder.rglob(f"{name}.csv")))[[*predictors, response]].dropna()
        table = table.sample(2 * rows, random_state=25)
        result = droreg.fit(model, table[predictors][:rows], table[response][:rows], radius=0.01)
        sign = 1 if model == "convex" else -1
        small, full = (
            [droreg.embed(result, max_planes=most) for _ in range(PERIODS)] for most in (PLANES, None)
        )
        error, least = (held_out_error(blocks[0], table[rows:], sign) for blocks in (small, full))
        quick, slow = (plan_seconds(blocks, sign) for blocks in (small, full))
        cells = f"{error / least:.3f}", f"{slow:.2f}", f"{quick:.2f}", f"{slow / quick:.0f}"
        echo_row(name, f"{len(full[0].plane):,}", *cells)
