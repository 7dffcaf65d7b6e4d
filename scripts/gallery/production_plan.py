"""Fit a concave production function to Cobb and Douglas's data, and get the most output from a budget.

The data is real. The input prices and the budget are made up.
"""

import pyomo.environ as pyo

import drodata
import droreg
from droreg.aliases import Model

PRICES = {"labour": 3.0, "capital": 1.0}
BUDGET = 700.0


def production_function() -> droreg.Result:
    return droreg.fit("concave", drodata.example("cobb_douglas"), increasing=list(PRICES))


def best_plan(production: droreg.Result) -> Model:
    plan = pyo.ConcreteModel()
    plan.plant = droreg.embed(production)
    plan.budget = pyo.Constraint(
        expr=sum(price * plan.plant.x[name] for name, price in PRICES.items()) <= BUDGET
    )
    plan.output = pyo.Objective(expr=plan.plant.y["output"], sense=pyo.maximize)
    pyo.assert_optimal_termination(pyo.SolverFactory("highs").solve(plan))
    return plan


if __name__ == "__main__":
    production = production_function()
    plan = best_plan(production)
    inputs = [plan.plant.x[name].value for name in PRICES]
    print(production, f"\n\nA budget of {BUDGET:g} buys an output of {plan.output():.1f}, from")
    for name, amount, product in zip(PRICES, inputs, production.subgradients([inputs])[0], strict=True):
        print(f"  {amount:.1f} of {name}, whose marginal product there is {product:.3f}")
