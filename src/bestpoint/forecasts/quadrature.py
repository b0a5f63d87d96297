"""Adaptive integration under many densities at once, which notices when an integral does not converge."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre

from bestpoint.inputs import Floats, Ints, Mask

TOLERANCE = 1e-7  # of a panel's highest coefficients; the error of a smooth panel is about its square
MOST_TAIL_SHARE = 1e-7  # with more of an integral at the far end of a tail, it may not converge
NEGLIGIBLE_INTEGRAL = 1e-80  # a smaller tail is ignored, as when a hit rate misses only far out
TAIL_END_MASS, UNDERFLOW_MASS = 1e-150, 1e-250  # a tail ends just before its mass underflows
MAX_DEPTH = 45
MAX_PANELS = 20_000  # for each integral; past this, only noise is being resolved

# Lobatto's nodes reach the ends of a panel, so no jump hides there. They stop just short of a cut.
NODES = np.r_[-1 + 1e-9, legendre.Legendre.basis(8).deriv().roots().real, 1 - 1e-9]
SHARES = np.linalg.inv(legendre.legvander(NODES, 8))[[0, -2, -1]]  # to the mean, and the top coefficients

Curve = Callable[[Floats, Ints], tuple[Floats, Floats]]  # (t, law) -> the outcome there, and the density of t
Integrand = Callable[[Floats, Ints], Floats]  # (outcome, integral) -> value


class Quadrature:
    """Panels between each law's `edges`, halved until they resolve its density.

    The first and last panel of a law stand for all that lies beyond. Where nothing does, they have no width.
    """

    def __init__(self, curve: Curve, edges: Floats) -> None:
        self.curve, self.inner = curve, edges[:, [1, -2]]
        laws, panels = np.nonzero(edges[:, 1:] > edges[:, :-1])
        low, high = edges[laws, panels], edges[laws, panels + 1]
        settled = []
        for depth in range(MAX_DEPTH + 1):
            y, w = self._weigh(low, high, laws)
            mass, error = _measure(w)
            rough = (error > TOLERANCE) & (depth < MAX_DEPTH) & (len(laws) < MAX_PANELS * len(edges))
            settled.append([part[..., ~rough & (mass > 0)] for part in (laws, low, high, y, w)])
            if not rough.any():
                break
            laws, low, high = _split(rough, laws, low, high, low / 2 + high / 2)
        laws, *rest = (np.concatenate(parts, axis=-1) for parts in zip(*settled, strict=True))
        order = laws.argsort(kind="stable")
        self.laws, self.low, self.high, self.y, self.w = (part[..., order] for part in (laws, *rest))
        self.counts = np.bincount(laws, minlength=len(edges))
        self.firsts = self.counts.cumsum() - self.counts

    @property
    def masses(self) -> Floats:
        """The probability that each node of `y` stands for."""
        return self.w * SHARES[0, :, None]  # type: ignore[no-any-return]

    def integrate(self, integrand: Integrand, which: Ints, kinks: Floats, lumps: Floats) -> Floats:
        """An integral under each law of `which`, cut at its column of `kinks`, plus its column of `lumps`.

        NaN where it is not seen to converge.
        """
        counts = self.counts[which]
        owners = np.arange(len(which)).repeat(counts)
        panels = np.arange(len(owners)) + (self.firsts[which] - counts.cumsum() + counts)[owners]
        low, high, y, w = (part.take(panels, axis=-1) for part in (self.low, self.high, self.y, self.w))
        totals, sizes, in_tails = lumps.sum(axis=0), abs(lumps).sum(axis=0), np.zeros(len(which))
        for depth in range(MAX_DEPTH + 1):
            values = integrand(y, owners) * w
            values[w == 0] = 0
            sums, error = _measure(values)
            size = sizes + np.bincount(owners, abs(sums), len(which))
            rough, cuts = error > TOLERANCE * size[owners], low / 2 + high / 2
            for kink in kinks[:, owners]:
                inside = (low < kink) & (kink < high)
                rough, cuts = rough | inside, np.where(inside, kink, cuts)
            rough &= depth < MAX_DEPTH and len(owners) < MAX_PANELS * len(which)
            sums[rough] = 0
            first, last = self.inner[which[owners]].T
            far = (high <= first) | (low >= last) | (np.maximum(w[0], w[-1]) + w[4] < TAIL_END_MASS)
            totals += np.bincount(owners, sums, len(which))
            sizes += np.bincount(owners, abs(sums), len(which))
            in_tails += np.bincount(owners[far], abs(sums[far]), len(which))
            if not rough.any():
                break
            owners, low, high = _split(rough, owners, low, high, cuts)
            y, w = self._weigh(low, high, which[owners])
        return np.where(
            (in_tails <= MOST_TAIL_SHARE * sizes + NEGLIGIBLE_INTEGRAL) & np.isfinite(totals), totals, np.nan
        )

    def _weigh(self, low: Floats, high: Floats, laws: Ints) -> tuple[Floats, Floats]:
        """The outcome at each panel's nodes, and the density there times the panel's width."""
        y, density = self.curve((low + high) / 2 + NODES[:, None] * ((high - low) / 2), laws)
        return y, np.where(density > UNDERFLOW_MASS, density * (high - low), 0)


def _measure(values: Floats) -> tuple[Floats, Floats]:
    """Each panel's integral, and a generous estimate of its error."""
    mean, odd, even = np.einsum("ij,jk", SHARES, values)
    return mean, abs(odd) + abs(even)


def _split(rough: Mask, owners: Ints, low: Floats, high: Floats, cuts: Floats) -> tuple[Ints, Floats, Floats]:
    return np.tile(owners[rough], 2), np.append(low[rough], cuts[rough]), np.append(cuts[rough], high[rough])
