"""Chen and Paschalidis's out-of-sample bounds: Lemma III.1, and Theorems III.2 and III.3.

As published, the lemma lacks a factor, and is false without it. `Bounds.factor` supplies one.
"""

import math
import textwrap
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg.analysis.pairing import Pairing, check_confidence, check_counts
from droreg.errors import InputError, NotApplicableError
from droreg.formulations.limits import check_cells
from droreg.formulations.penalties.linear import LinearPenalty
from droreg.formulations.penalties.signs import augmented
from droreg.formulations.sample import Table
from droreg.lazy.norms.lp import vector_norms
from droreg.results.result import Fitted


@dataclass(frozen=True)
class Bounds:
    """What `bounds` returns. Losses are in scaled units.

    Attributes:
        loss: The loss on the training rows.
        n_samples: Their number.
        confidence: The probability with which the bounds hold.
        data_bound: The paper's R, which bounds the norm of a row.
        penalty_bound: Its B̄, which bounds the penalty.
        factor: What Lemma III.1's 2B̄R/√N has to be multiplied by to hold.
        is_guarantee: Whether R and B̄ were stated and nothing was scaled. Otherwise something was read off
            the sample, and the figures are estimates.
        assumptions: What the bounds rest on, in words.
    """

    loss: float
    n_samples: float
    confidence: float
    data_bound: float
    penalty_bound: float
    factor: float
    is_guarantee: bool
    assumptions: tuple[str, ...]

    @property
    def rademacher(self) -> float:
        """Lemma III.1, corrected: a bound on the Rademacher complexity of the losses."""
        return self.factor * 2 * self.penalty_bound * self.data_bound / math.sqrt(self.n_samples)

    @property
    def margin(self) -> float:
        """Δ: how far the expected loss can be above the training loss."""
        deviation = math.sqrt(8 * math.log(2 / (1 - self.confidence)) / self.n_samples)
        return self.rademacher + self.penalty_bound * self.data_bound * deviation

    @property
    def expected_loss(self) -> float:
        """A bound on the mean loss of a new row."""
        return self.loss + self.margin

    def tail(self, excess: float) -> float:
        """Return a bound on the chance that a new row's loss is well above the training loss.

        Args:
            excess: How far above. It must be more than `margin`.
        """
        return self.expected_loss / (self.loss + excess) if excess > self.margin else 1.0

    def __str__(self) -> str:
        kind = "guarantees" if self.is_guarantee else "estimates, not guarantees"
        lines = [
            f"Out-of-sample bounds at {self.confidence:.4g} confidence, in scaled units ({kind})",
            f"  Training loss          {self.loss:.6g}",
            f"  Rademacher complexity  at most {self.rademacher:.6g}",
            f"  Expected loss          at most {self.expected_loss:.6g}",
            f"  Nine new rows in ten   have a loss below {10 * self.expected_loss:.6g}",
            "They assume that:",
        ]
        points = (
            textwrap.fill(t, 100, initial_indent="  - ", subsequent_indent="    ") for t in self.assumptions
        )
        return "\n".join([*lines, *points])


def bounds(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    counts: bool = False,
    confidence: float = 0.95,
    data_bound: float | None = None,
    penalty_bound: float | None = None,
) -> Bounds:
    """Bound a linear fit's loss on new rows, by Chen and Paschalidis's theorems.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        counts: Whether each weight is the number of times that its row was seen. If not, they must be equal.
        confidence: The probability with which the bounds hold.
        data_bound: A known bound on the transport norm of any row (x, y), with a 1 added for an intercept. By
            default it is read off the sample, and the bounds are then estimates.
        penalty_bound: Likewise, a bound on the model's penalty, with a column added for an intercept.
    """
    check_confidence(confidence)
    pairing = Pairing.of(result, X, Y, weights)
    data, fit, units, options = pairing.data, pairing.fit, pairing.units, pairing.formulation.options
    check_counts(counts, data)
    pairing.require_declared_loss("The out-of-sample bounds are")
    check_cells(len(data), len(data.predictors), "The data for the bounds")
    penalty, row_norm_factor = _checked_penalty(pairing)
    if not counts and np.ptp(data.weights):
        raise NotApplicableError(
            "The bounds are for independent draws of equal weight. If the weights are whole counts of "
            "them, give --counts (in Python, counts=True)."
        )
    n_samples = float(data.weights.sum() if counts else len(data))
    Z = np.hstack([data.X / units.x.scale, data.Y / units.y.scale])
    B_tilde = augmented(fit.mean_slopes * units.slope_scale)
    if options.intercept:
        Z = np.column_stack([Z, np.ones(len(Z))])
        [intercept] = fit.evaluate(np.zeros((1, len(fit.predictors))))
        B_tilde = np.column_stack([B_tilde, -intercept / units.y.scale])

    norm = pairing.transport.norm
    R, of_R = _settled(data_bound, float(vector_norms(Z, norm).max()), "data bound")
    B, of_B = _settled(penalty_bound, penalty.of(B_tilde, pairing.transport.dual_order), "penalty bound")
    assumptions = [
        f"The {n_samples:,.0f} rows and the new ones are independent draws from one distribution.",
        f"The l{norm:g} norm of (x, y{', 1' if options.intercept else ''}) is never above {R:.6g}. {of_R}",
        f"The penalty, with any intercept and no transport costs, could not be above {B:.6g}. {of_B}",
    ]
    if is_scaled := options.scale != "none":
        assumptions.append("The scales were fixed in advance. They were read off the sample.")
    is_guarantee = data_bound is not None and penalty_bound is not None and not is_scaled
    factor = _rademacher_factor(norm, Z.shape[1]) * row_norm_factor
    return Bounds(pairing.mean_loss, n_samples, confidence, R, B, factor, is_guarantee, tuple(assumptions))


def _checked_penalty(pairing: Pairing) -> tuple[LinearPenalty, float]:
    """Return the fit's penalty and its `row_norm_factor`, if the theorems cover it."""
    penalty = pairing.formulation.preset.penalty(pairing.loss)
    n_responses, norm = len(pairing.data.responses), pairing.transport.norm
    if not (isinstance(penalty, LinearPenalty) and (factor := penalty.row_norm_factor(n_responses, norm))):
        raise NotApplicableError(
            f"The out-of-sample bounds are for Chen and Paschalidis's models, not {pairing.result.model}."
        )
    if pairing.loss.wasserstein_type != 1:
        raise NotApplicableError(f"The out-of-sample bounds do not hold for the {pairing.loss.name}.")
    return penalty, factor


def _rademacher_factor(norm: float, n_coordinates: int) -> float:
    """Return a c such that E‖Σ σ_i z_i‖ ≤ c R √N, for random signs σ and rows with ‖z‖ ≤ R."""
    if norm < 2:
        return float(n_coordinates ** (1 / norm - 1 / 2))
    return math.sqrt(norm - 1 if norm < math.inf else 2 * math.log(2 * n_coordinates))


def _settled(stated: float | None, seen: float, name: str) -> tuple[float, str]:
    if stated is None:
        return seen, "This was read off the sample."
    if not seen * (1 - 1e-9) <= stated < math.inf:
        raise InputError(f"The {name} must be finite, and at least the {seen:.6g} seen here, not {stated}.")
    return stated, "This was stated."
