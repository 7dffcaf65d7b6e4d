"""The two-sided form of the convexity rows, which an interior-point method solves several times sooner.

With  y − g = above − below,  the row  g_i + ⟨ξ_i, X_j − X_i⟩ ≤ g_j  of a convex fit implies

    (y_i − above_i) + ⟨ξ_i, X_j − X_i⟩ ≤ y_j + below_j.

These rows alone have the same optimum and the same duals. The envelope of their planes lies between
y − above and y + below at every point, so it is a fit that costs no more. Only `below` then links the points,
and it is zero at about half of them. In a concave fit the two parts change places.

The envelope changes a point's value and slope. So a point keeps g on both sides if anything else depends on
either, or if it does not have exactly one observation.

In a convex step of a multiplicative fit, a tangent stands for ln g. That multiplies a point's residual and
controls by the value g⁰ at which it touches, and makes its y  g⁰ (1 + ln y − ln g⁰).
"""

import numpy as np

from droreg import thresholds
from droreg.aliases import Floats, Ints, Mask, Model
from droreg.formulations.design import Design
from droreg.formulations.losses.split import SplitResiduals
from droreg.formulations.part import regression_of
from droreg.formulations.terms.surface.all_pairs import AllPairs
from droreg.formulations.terms.surface.planes import Planes
from droreg.lazy import Rows
from droreg.lazy.family import Relaxed, Usage
from droreg.lazy.matrices import dense


class RelaxablePairs(AllPairs):
    def __init__(self, block: Model, curvature: int) -> None:
        super().__init__(block, curvature)
        self._block = block

    def relaxed(self, usage: Usage) -> Relaxed | None:
        regression = regression_of(self._block)
        split = regression.loss_rows
        if not isinstance(split, SplitResiduals):
            return None
        needed = {split.above.local_name, split.below.local_name, split.rows.local_name, "penalty_bound"}
        n_other_columns = sum(term.design.matrix.shape[1] for term in regression.terms[1:])
        if needed & set(regression.edited_components()) or n_other_columns > thresholds.TWO_SIDED_MAX_LINEAR:
            return None
        if regression.sample.is_log and len(self._X) < thresholds.TWO_SIDED_MIN_POINTS_IF_MULTIPLICATIVE:
            return None
        is_two_sided = _two_sided_points(self._block, split, usage)
        if is_two_sided.mean() < thresholds.TWO_SIDED_MIN_SHARE or (
            self._is_too_asymmetric and len(is_two_sided) < thresholds.TWO_SIDED_MIN_POINTS_IF_ASYMMETRIC
        ):
            return None
        return TwoSidedPairs(self._block, self._curvature, split, is_two_sided, usage)

    @property
    def _is_too_asymmetric(self) -> bool:
        """Whether a squared loss charges far more for moving a floor than a ceiling."""
        loss = regression_of(self._block).loss
        ceilings, floors = np.abs(loss.slopes)[:: self._curvature]
        return loss.wasserstein_type == 2 and bool(
            floors > thresholds.TWO_SIDED_MAX_LOSS_ASYMMETRY * ceilings
        )


class TwoSidedPairs(AllPairs, Relaxed):
    """Each point has a *floor* that its plane goes through, and a *ceiling*. Both are times the curvature."""

    def __init__(
        self, block: Model, curvature: int, split: SplitResiduals, is_two_sided: Mask, usage: Usage
    ) -> None:
        super().__init__(block, curvature)
        regression = regression_of(block)
        sample = regression.sample
        others = Design.of_sum([term.design for term in regression.terms[1:]], len(sample))
        self._is_two_sided = is_two_sided
        observations = np.searchsorted(sample.point_numbers, np.flatnonzero(is_two_sided))
        self._y = np.zeros(len(is_two_sided))
        self._y[is_two_sided] = curvature * sample.Y[observations, 0]
        self._z = np.zeros((len(is_two_sided), len(others.variables)))
        self._z[is_two_sided] = curvature * dense(others.matrix)[observations]
        self._sizes = np.ones(len(is_two_sided))  # what a unit of a residual is in g
        if sample.is_log:
            self.reads_coefficients = True
            values = usage.columns.of_component(block.value)[is_two_sided]
            self._sizes[is_two_sided] = 1 / abs(
                usage.coefficients(block.log_definition)[np.flatnonzero(is_two_sided), values]
            )
            self._y = self._sizes * (self._y + curvature * is_two_sided * (1 - np.log(self._sizes)))
            self._z *= self._sizes[:, None]

        lowering, raising = (split.above, split.below)[::curvature]
        self._floors, self._ceilings = (self._columns_of(part, observations) for part in (lowering, raising))
        self._coef = len(self.variables) + np.arange(len(others.variables))
        self.variables = [*self.variables, *others.variables]
        self.linking = self._ceilings
        self.unused = np.flatnonzero(is_two_sided)

    def batch(self, keys: Ints) -> Rows:
        i, j = keys.T
        sign = self._curvature
        floors = np.where(self._is_two_sided[i], self._sizes[i], -sign)
        ceilings = np.where(self._is_two_sided[j], self._sizes[j], sign)
        coef = np.broadcast_to(self._coef, (len(i), len(self._coef)))
        columns = np.column_stack([self._ceilings[j], self._floors[i], self._slope_columns(i), coef])
        entries = np.column_stack(
            [ceilings, floors, sign * (self._X[i] - self._X[j]), self._z[i] - self._z[j]]
        )
        return Rows.of(columns, entries, lower=self._y[i] - self._y[j])

    def restore(self, values: Floats) -> None:
        """Give each two-sided point the height and the slope of the plane on top there.

        Short of the optimum, planes pass above some ceilings. Lowering those first costs least.
        """
        points = np.flatnonzero(self._is_two_sided)
        planes, ceilings = self._planes(values)
        clearances = planes.nearest_ceilings(ceilings)[1]
        values[self._floors[points]] -= np.minimum(clearances[points], 0) / self._sizes[points]
        planes, _ = self._planes(values)
        top = planes.highest(self._X[points])
        heights = planes.heights(top, self._X[points])
        residuals = (self._targets(values)[points] - heights) / self._sizes[points]
        values[points] = self._curvature * heights
        values[self._slope_columns(points)] = values[self._slope_columns(top)]
        values[self._floors[points]] = np.maximum(residuals, 0)
        values[self._ceilings[points]] = np.maximum(-residuals, 0)

    def _planes(self, values: Floats) -> tuple[Planes, Floats]:
        targets = self._targets(values)
        own = self._curvature * values[: len(targets)]
        floors = np.where(self._is_two_sided, targets - self._sizes * values[self._floors], own)
        ceilings = np.where(self._is_two_sided, targets + self._sizes * values[self._ceilings], own)
        return Planes(self._X, floors, self._slopes(values)), ceilings

    def _targets(self, values: Floats) -> Floats:
        """Return y, less the other terms."""
        return np.asarray(self._y - self._z @ values[self._coef])

    def _columns_of(self, part: Model, observations: Ints) -> Ints:
        """Add one part of the residuals to `variables`. Any other point has its value instead."""
        columns = np.arange(len(self._is_two_sided))
        columns[self._is_two_sided] = len(self.variables) + np.arange(len(observations))
        members = list(part.values())
        self.variables = [*self.variables, *(members[at] for at in observations.tolist())]
        return columns


def _two_sided_points(block: Model, split: SplitResiduals, usage: Usage) -> Mask:
    sample = regression_of(block).sample
    count = len(block.points)
    values = usage.columns.of_component(block.value)
    slopes = usage.columns.of_component(block.slope).reshape(count, -1)
    links = [block.log_definition] if sample.is_log else []
    is_used = usage.is_used(apart_from=[split.rows, block.penalty_bound, *links])
    is_loose = ~is_used & (usage.upper == np.inf)
    is_free = is_loose[values]
    # The floors of a convex step seldom bind. If the envelope breaks one, the model's own rows are solved.
    seen = usage.columns.of_component(block.log_value) if sample.is_log else values
    is_free[: len(seen)] &= is_loose[seen] & (usage.lower[seen] == -np.inf)
    # It has to be able to take any other point's slope.
    lower, upper = usage.lower[slopes], usage.upper[slopes]
    takes_any = (~is_used[slopes] & (lower == lower.min(axis=0)) & (upper == upper.max(axis=0))).all(axis=1)
    return np.asarray(is_free & takes_any & (np.bincount(sample.point_numbers, minlength=count) == 1))
