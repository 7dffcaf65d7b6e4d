"""Each lazy family's arrays say what its Pyomo rule says, and `pprint` shows that rule."""

import io

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.expr import PowExpression
from pytest import approx

import droreg
from droreg.lazy import Lazy
from samples import MODELS, NORMS, data_for


def printed(component):
    stream = io.StringIO()
    component.pprint(ostream=stream)
    return stream.getvalue()


def excess_by_rule(lazy, index):
    smaller, larger = lazy.rule.relation(lazy.owner, index).args
    is_squared = isinstance(larger, PowExpression)
    return pyo.value(smaller**0.5 - larger**0.5 if is_squared else smaller - larger)


LOSSES = [{}, {"quantile": 0.8}, {"quantile": [0.2, 0.5, 0.9]}, {"loss": "squared"}, {"expectile": 0.3}]


@pytest.mark.parametrize(
    ("norm", "loss"), [*((norm, {}) for norm in NORMS), *((2, loss) for loss in LOSSES[1:])], ids=str
)
@pytest.mark.parametrize("model", MODELS)
def test_each_batch_agrees_with_its_rule_at_a_random_point(model, norm, loss):
    rng = np.random.default_rng(0)
    X, Y = data_for(model, n=7)
    Y = Y[["y0"]] if model == "exact" and "quantile" not in loss and loss else Y
    weights = rng.uniform(1, 3, len(X))
    built = droreg.build(model, X, Y, radius=0.1, norm=norm, weights=weights, cost={"x1": 3}, **loss)
    for variable in built.component_data_objects(pyo.Var):
        variable.value = rng.standard_normal() if variable.lb is None else rng.exponential()

    families = [block for block in built.block_data_objects() if isinstance(block, Lazy)]
    assert len(families) >= 2
    for lazy in families:
        family = lazy.family()
        keys = family.every()
        values = np.array([variable.value for variable in family.variables])
        by_rule = [excess_by_rule(lazy, family.label(key)) for key in keys]
        assert family.batch(keys).excess(values) == approx(by_rule, abs=1e-9), lazy.name


def test_pprint_shows_the_loss_of_a_linear_model():
    text = printed(droreg.build("mlr", *data_for("mlr"), radius=0.1))
    assert "def mean_absolute_residual(" in text
    assert "28 more terms  <=  deviation[y0]" in text
    assert "norm_2(" in text
    assert "use_droreg_solve" not in text


def test_pprint_shows_the_convexity_rule_and_a_few_of_its_rows():
    text = printed(droreg.build("convex", *data_for("convex"), radius=0.1).convexity)
    assert "m.value[j] >= m.value[i] + sum(" in text
    assert "generated as a solve needs them: 600" in text
    assert text.count("<=  value[") == 3
