"""At most k predictors, shared by all the responses. This makes the model a MILP."""

import pyomo.environ as pyo

import drodata
import droreg

MOST_PREDICTORS = 2
LARGEST_COEFFICIENT = 10  # in scaled units, where 1 is already large


def extend(model: pyo.ConcreteModel) -> None:
    model.used = pyo.Var(model.predictors, domain=pyo.Binary)
    model.few = pyo.Constraint(expr=sum(model.used.values()) <= MOST_PREDICTORS)
    model.zero_unless_used = pyo.Constraint(
        model.predictors,
        model.responses,
        (-1, 1),
        rule=lambda m, x, y, sign: (
            sign * m.coef[x, y] * m.scale[x] / m.scale[y] <= LARGEST_COEFFICIENT * m.used[x]
        ),
    )


def example() -> droreg.Result:
    return droreg.fit("mlr", drodata.example("linnerud"), radius=0.02, extend=extend)


if __name__ == "__main__":
    print(example())
