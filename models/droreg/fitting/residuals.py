"""The loss of many weightings at once, in the terms and the cones that `solvers/lockstep` takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from droreg.aliases import Floats
from droreg.formulations.losses.base import Loss
from droreg.lazy.matrices import dense
from droreg.solvers.lockstep.method import solve
from droreg.solvers.lockstep.problems import STEEP, MappedTerms, Problems, SharedDesign

_NO_WEIGHT = 1e-100  # A term needs some room between its slopes.
_MAX_SIGN_ROUNDS = 15


@dataclass(frozen=True, eq=False)
class Residuals:
    """They are  targets − design @ maps @ u, by problem, level, response and observation.

    There is one of the `losses` for each level, with a single breakpoint at 0. `weights` are by problem and
    observation.
    """

    design: SharedDesign
    maps: Floats
    targets: Floats
    weights: Floats
    losses: Sequence[Loss]

    def at(self, u: Floats) -> Floats:
        falls = self._terms(self.maps, self.targets, 0.0, 0.0).times(u)
        return self.targets - falls.reshape(self.targets.shape)

    def means(self, u: Floats) -> Floats:
        """Return the loss by problem and level."""
        by_level = zip(self.losses, self.at(u).swapaxes(0, 1), strict=True)
        return np.transpose(
            [loss.root(np.vecdot(loss.of(r).sum(axis=1), self.weights)) for loss, r in by_level]
        )

    def minimise(self, rest: Problems, tolerance: float) -> Floats:
        """Add the losses to some problems, and the rows that keep the levels in order, and solve them."""
        weights = np.maximum(self.weights, _NO_WEIGHT)[:, None, None]
        if len(self.losses) > 1:
            in_training = np.where(weights > _NO_WEIGHT, STEEP, _NO_WEIGHT)[:, 0]
            crossings = self._terms(
                np.diff(self.maps, axis=1), np.diff(self.targets, axis=1), 0.0, in_training
            )
            rest = replace(rest, terms=[*rest.terms, crossings])
        slopes = np.transpose([loss.slopes for loss in self.losses])[:, None, :, None, None]
        if self.losses[0].wasserstein_type == 2:
            return self._minimise_squares(rest, np.abs(slopes) * np.sqrt(weights), tolerance)
        low, high = (_by_block(np.broadcast_to(each * weights, self.targets.shape)) for each in slopes)
        return solve(
            replace(rest, terms=[*rest.terms, self._terms(self.maps, self.targets, low, high)]), tolerance
        )

    def _minimise_squares(self, rest: Problems, roots: Floats, tolerance: float) -> Floats:
        """With the signs of the residuals fixed, a loss is an ℓ2 norm. Where they then hold, that is optimal.

        `roots` multiply a negative residual and a positive one.
        """
        optima = np.full(rest.cost.shape, np.nan)
        assumed = roots.mean(axis=0)
        for _ in range(_MAX_SIGN_ROUNDS):
            u = solve(self._with_norms(rest, assumed), tolerance / 2)
            residuals = self.at(u)
            actual = np.where(residuals > 0, roots[1], roots[0])
            misstated = np.square((actual**2 - assumed**2) / roots.min(axis=0) * residuals).sum(
                axis=(1, 2, 3)
            )
            is_settled = ~(misstated > tolerance / 10 * np.square(actual * residuals).sum(axis=(1, 2, 3)))
            is_new = is_settled & np.isnan(optima[:, 0])
            optima[is_new] = u[is_new]
            if is_settled.all():
                break
            assumed = actual
        return optima

    def _with_norms(self, rest: Problems, roots: Floats) -> Problems:
        """Bound the norm of each level's weighted residuals by one of the last variables, which costs 1.

        If √w (A, y) = QR, then ‖√w (y − Ab)‖ = ‖R (−b, 1)‖ for every b.
        """
        count, n_levels, *_, width = self.maps.shape
        A = np.broadcast_to(dense(self.design.matrix), (*self.targets.shape, self.design.width))
        R = np.linalg.qr(roots[..., None] * np.concatenate([A, self.targets[..., None]], axis=-1), mode="r")
        tails = np.concatenate([R[..., -1:], -R[..., :-1] @ self.maps], axis=-1).reshape(
            count, n_levels, -1, 1 + width
        )
        n_cones, length = rest.cone_constants.shape[1:]
        cones = np.zeros((count, n_cones + n_levels, max(length, 1 + tails.shape[2]), 1 + width))
        cones[:, :n_cones, :length] = np.concatenate(
            [rest.cone_constants[..., None], rest.cone_maps], axis=-1
        )
        cones[:, n_cones:, 0, -n_levels:] = np.eye(n_levels)
        cones[:, n_cones:, 1 : 1 + tails.shape[2]] = tails
        cost = rest.cost + (np.arange(width) >= width - n_levels)
        return replace(rest, cost=cost, cone_maps=cones[..., 1:].copy(), cone_constants=cones[..., 0].copy())

    def _terms(self, maps: Floats, targets: Floats, low: Floats | float, high: Floats | float) -> MappedTerms:
        return MappedTerms(self.design, _by_block(targets), low, high, _by_block(maps))


def _by_block(array: Floats) -> Floats:
    """Merge the axes of the levels and the responses."""
    return array.reshape(len(array), -1, *array.shape[3:])
