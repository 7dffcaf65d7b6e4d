"""Where each row must go for its loss to rise at the rate κ, from the loss's slopes and the terms' pieces.

Far out, each residual is on one of the loss's two tails, whose slopes make up a corner s. Each term is on one
of its pieces. The loss there is linear in z = (x, y), and a row follows the gradient of that.
"""

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.analysis.pairing import Pairing
from droreg.formulations.penalties.base import far_slope
from droreg.formulations.penalties.signs import corner_slopes
from droreg.lazy.norms.lp import vector_norms

ROUNDING = 1e-9  # of a typical residual
_SAME_NORM = 1 - 1e-7  # Many slopes rest on the penalty, each to a solver's tolerance.


class Ascent:
    """A row keeps its own corner and pieces if they attain `kappa`, and else heads for the steepest.

    `gradients` are then those of each row's loss far out, in scaled units. `shortfalls` say how far that loss
    has fallen behind the rate `kappa` on the way.
    """

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        fit, loss, transport = pairing.fit, pairing.loss, pairing.transport
        rates = pairing.rates_by_corner(fit)
        self.kappa = float(rates.max())
        is_rounding = np.abs(pairing.residuals) <= ROUNDING * pairing.units.loss_spread
        residuals = np.where(is_rounding, 0, pairing.residuals)

        X = pairing.data.X.to_numpy()
        own_corners, steepest_corners = self._corners(residuals, int(rates.argmax()))
        own_pieces = [term.pieces_at(fit.own(term, X)) for term in fit.terms]
        own_rates = vector_norms(
            transport.priced(self._gradients(own_corners, own_pieces)), transport.dual_order
        )
        keeps_own = own_rates >= _SAME_NORM * self.kappa
        corners = np.where(keeps_own[:, None], own_corners, steepest_corners)

        pieces, far_residuals = [], residuals.copy()
        for term, own in zip(fit.terms, own_pieces, strict=True):
            pieces.append(np.where(keeps_own, own, pairing.allowed_planes.piece_norms(term).argmax()))
            x = fit.own(term, X)
            far_residuals += (
                term.piece_heights(x, own) - term.piece_heights(x, pieces[-1])
            ) / pairing.units.y.scale
        (low, low_intercept), *_, (_, high_intercept) = loss.pieces
        on_tails = corners * far_residuals + np.where(corners == low, low_intercept, high_intercept)
        self.shortfalls: Floats = (loss.rho(residuals) - on_tails).sum(axis=1)
        self.gradients = self._gradients(corners, pieces)

    def _corners(self, residuals: Floats, steepest: int) -> tuple[Floats, Floats]:
        """Return each row's own corner, and the nearest one that attains κ."""
        loss = self._pairing.loss
        if curvature := self._pairing.fit.curvature:
            corners = np.full(residuals.shape, far_slope(loss, curvature))
            return corners, corners
        low, high = loss.tail_slopes
        [best] = corner_slopes(np.array([steepest]), residuals.shape[1], (low, high))
        is_nearer_opposite = (residuals @ best < 0) & loss.is_symmetric
        nearest = np.where(is_nearer_opposite, -1, 1)[:, None] * best
        return np.where(residuals == 0, nearest, np.where(residuals > 0, high, low)), nearest

    def _gradients(self, corners: Floats, pieces: list[Ints]) -> Floats:
        """Return (−Bs, s) for each row, where B has the slopes of its pieces."""
        fit, units = self._pairing.fit, self._pairing.units
        s = (corners / units.y.scale)[..., None]
        in_x = np.empty((len(corners), len(fit.predictors)))
        for term, own in zip(fit.terms, pieces, strict=True):
            B = term.gradients[own] if len(term.gradients) > 1 else term.gradients
            in_x[:, fit.columns(term)] = -(B @ s)[..., 0]
        return np.hstack([in_x * units.x.scale, corners])
