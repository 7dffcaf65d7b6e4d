"""Sign and budget limits: no coefficient is negative, and those of each response sum to at most 1."""

import pyomo.environ as pyo

import drodata
import droreg

BUDGET = 1.0


def extend(model: pyo.ConcreteModel) -> None:
    model.coef.setlb(0)
    model.budget = pyo.Constraint(model.responses, rule=lambda m, y: sum(m.coef[:, y]) <= BUDGET)


def example() -> droreg.Result:
    return droreg.fit("mlr", drodata.example("stackloss"), radius=0.05, extend=extend)


if __name__ == "__main__":
    result = example()
    print(result, result.duals.loc[["budget[STACKLOSS]"]], sep="\n\n")
