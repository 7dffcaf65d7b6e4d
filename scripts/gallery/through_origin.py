"""A concave function through the origin, which lies outside the data: no income, no spending on food."""

import pyomo.environ as pyo

import drodata
import droreg


def extend(model: pyo.ConcreteModel) -> None:
    origin = model.point_at(dict.fromkeys(model.predictors, 0))
    model.value[origin].fix(0)


def example() -> droreg.Result:
    return droreg.fit("concave", drodata.example("engel"), radius=0.01, extend=extend)


if __name__ == "__main__":
    print(example())
