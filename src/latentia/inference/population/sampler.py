"""Markov chains over a whole study.

Most parameters are barely determined by one person, and some are determined very well. No single
kind of move suits both, so each sweep interweaves two (Yu and Meng 2011): moves that carry the
cells along with their effects, coefficients and SDs, and draws that hold the cells still. A
quadratic for each cell's log likelihood guides the moves; the exact likelihood accepts them.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from latentia.arrays import Floats, Integers, Mask
from latentia.inference.population import moves
from latentia.inference.population.likelihoods import Likelihood, NormalLikelihood, refitted
from latentia.inference.population.random_effects import FREEDOM, RandomEffects
from latentia.inference.priors import Priors

CHAINS = 4
_ACCEPTANCE = {"effects": 0.4, "population": 0.8}
_EXTRA_PASSES = 6  # pairs of them in a sweep, for slow cells
_MOST_LEAPFROGS = 12
_SMALLEST_SD = 1e-7


class _Fit(NamedTuple):
    """At some values: each quadratic, what it misses of its log likelihood, and both gradients."""

    heights: Floats
    missed: Floats
    quadratic_gradients: Floats
    gradients: Floats


class Sampler:
    """Chains that advance side by side. Arrays run by chain, then item, then parameter.

    Attributes
    ----------
    values, coefficients, sds
        Each cell's unbounded parameters, the fixed effects, and the scales of the random effects.
    """

    def __init__(
        self,
        design: Floats,
        random: RandomEffects,
        likelihood: Likelihood | NormalLikelihood,
        priors: Priors,
        rng: np.random.Generator,
    ) -> None:
        self._design, self._random, self._likelihood, self._rng = design, random, likelihood, rng
        table = np.array([(p.centre, p.scale, p.freedom, p.between) for p in priors.values()])
        centre, scale, freedom, between = table.T
        count, size = design.shape[1], len(priors)
        self._prior_mean = np.eye(count)[0, :, None] * centre
        # Conditions depart from the overall mean about as far as it may from its prior's centre.
        self._prior_variance = np.r_[1, np.full(count - 1, 1 / count)][:, None] * scale**2
        self._prior_freedom = np.minimum(freedom, 1e6)
        self._sd_scale = random.prior_scale[:, None] * between
        self._members = np.argsort(random.person, kind="stable")
        self._bounds = np.append(0, np.cumsum(np.bincount(random.person)))
        self._sd_members = (np.arange(len(random.prior_scale))[:, None] == random.sd).astype(float)
        self._components = [
            _Component(*each) for each in zip(random.effect, random.loading, strict=True)
        ]

        start, self._quadratic = likelihood.approximation()
        self.values = np.tile(start, (CHAINS, 1, 1))
        self.coefficients = np.tile(np.linalg.lstsq(design, start)[0], (CHAINS, 1, 1))
        self.sds = self._sd_scale * rng.uniform(0.2, 1.2, (CHAINS, *self._sd_scale.shape))
        self._effects = np.zeros((CHAINS, len(random.sd), size))
        # A Student's t is a normal whose variance has a random multiplier.
        self._multipliers = np.ones_like(self._effects)
        self._prior_multipliers = np.ones_like(self.coefficients)
        self._regressors = np.zeros((CHAINS, len(design), count + len(random.prior_scale), size))
        self._regressors[:, :, :count] = design[:, :, None]
        # A quarter circle would give an independent draw, but fitted quadratics are too stiff
        # where a likelihood levels off, so their paths must be longer.
        self._path = math.pi * (0.7 if self._approximate else 0.5)
        self._leapfrog = 0.3 if self._approximate else self._path
        self._visits: list[tuple[Floats, Floats]] = []
        self._adopt_quadratic()
        self._redraw()

    def sweep(self, tuning: float = 0.0, varied: bool = False, slow: Mask | None = None) -> None:
        """Advance every chain. `tuning` is how fast step lengths adapt, and 0 after warm-up.

        A `varied` sweep tries shorter steps and trusts the quadratics less. That frees a chain
        from a narrow neck or a second mode, where the usual moves are all rejected. The effects of
        `slow` cells get several more moves of both kinds.
        """
        for component in self._components:
            self._move_effects(component, tuning)
        for component in self._components * varied:
            self._move_effects(component, 0.0, trust=10 ** self._rng.uniform(-2, 0))
        if slow is not None and slow.any():
            for component in self._components * _EXTRA_PASSES:
                for trust in 1, 10 ** self._rng.uniform(-2, 0):
                    self._move_effects(
                        component, 0.0, trust, np.bincount(component.group, slow) > 0
                    )
        if self._components:
            self._fit = self._judge(self.values, sloped=True)
            self._remember(tuning)
        self._move_population(tuning, 10 ** self._rng.uniform(-1, 0) if varied else 1.0)
        self._remember(tuning)
        self._redraw()

    def refit(self, alike: list[Integers]) -> None:
        """Fit the quadratics to the values visited since the last call; `refitted` has `alike`."""
        if self._visits:
            values, gradients = map(np.concatenate, zip(*self._visits, strict=True))
            self._visits = []
            self._quadratic = refitted(self._quadratic, values, gradients, alike)
            self._adopt_quadratic()

    @property
    def _approximate(self) -> bool:
        return not isinstance(self._likelihood, NormalLikelihood)

    def _remember(self, tuning: float) -> None:
        if tuning and self._approximate:
            self._visits.append((self.values.copy(), self._fit.gradients.copy()))

    def _adopt_quadratic(self) -> None:
        self._fit = self._judge(self.values, sloped=True)
        for component in self._components:
            weighted = self._quadratic.precision * component.loading[:, None, None] ** 2
            component.precision = component.total(weighted[None])[0]

    def _judge(self, values: Floats, sloped: bool, among: Mask | None = None) -> _Fit:
        """Unless `sloped`, the quadratics' gradients stand in for the likelihood's."""
        heights, guides = moves.evaluate(self._quadratic, values)
        gradients = guides.copy()
        if isinstance(self._likelihood, NormalLikelihood):
            return _Fit(heights, np.zeros_like(heights), guides, gradients)
        exact = self._likelihood.log_likelihoods(values, gradients if sloped else None, among)
        return _Fit(heights, np.maximum(exact, -1e100) - heights, guides, gradients)

    def _accept(self, cells: Mask, values: Floats, fit: _Fit) -> None:
        for kept, new in zip((self.values, *self._fit), (values, *fit), strict=True):
            np.copyto(kept, new, where=cells if new.ndim == 2 else cells[..., None])

    def _variances(self) -> Floats:
        return self.sds.take(self._random.sd, axis=1) ** 2 * self._multipliers

    def _move_effects(
        self, component: _Component, tuning: float, trust: float = 1.0, chosen: Mask | None = None
    ) -> None:
        """Move a component's effects, or the `chosen` ones, each accepted on its own cells."""
        rng, own, loading = self._rng, component.effects, component.loading[:, None]
        effects = self._effects[:, own].copy()
        lengths = np.minimum(component.lengths * rng.uniform(0.5, 1.5, effects.shape[:2]), 1)
        if trust < 1:
            lengths = 10 ** rng.uniform(-1.2, 0, lengths.shape)
        steps = rng.standard_normal(effects.shape)
        gradients, variances = (
            component.total(self._fit.quadratic_gradients * loading),
            self._variances()[:, own].copy(),
        )
        moves.step_effects(
            trust * component.precision, trust * gradients, effects, variances, lengths, steps
        )
        values = self.values + steps.take(component.group, axis=1) * loading
        fit = self._judge(values, False, None if chosen is None else chosen[component.group])
        gain = fit.missed - self._fit.missed + (1 - trust) * (fit.heights - self._fit.heights)
        moved = component.total(gain) > -rng.standard_exponential(lengths.shape)
        if chosen is not None:
            moved &= chosen
        self._effects[:, own] += steps * moved[..., None]
        self._accept(moved.take(component.group, axis=1), values, fit)
        if tuning:
            surplus = moved.mean(axis=0) - _ACCEPTANCE["effects"]
            component.lengths = np.minimum(component.lengths * np.exp(tuning * surplus), 2)

    def _move_population(self, tuning: float, reach: float) -> None:
        """Move the coefficients and the SDs, with each effect held at its number of SDs.

        The cells are then linear in both. An SD may change sign, which makes its prior normal.
        """
        rng, random, count = self._rng, self._random, self._design.shape[1]
        scores = self._effects / self.sds.take(random.sd, axis=1)
        for effect, loading in zip(random.effect, random.loading, strict=True):
            place = count + random.sd[effect]
            self._regressors[:, np.arange(len(effect)), place] = (
                scores[:, effect] * loading[:, None]
            )
        distances = np.hstack([self.coefficients - self._prior_mean, self.sds])
        variances = np.hstack(
            [self._prior_variance * self._prior_multipliers, 0 * self.sds + self._sd_scale**2]
        )
        steps, values, fit, gain = self._trajectory(distances, variances, reach)
        moved = gain > -rng.standard_exponential(CHAINS)
        steps[~moved] = 0
        self.coefficients += steps[:, :count]
        signed = self.sds + steps[:, count:]
        self._effects = scores * signed.take(random.sd, axis=1)
        self.sds = np.maximum(np.abs(signed), _SMALLEST_SD)
        self._accept(moved[:, None], values, fit)
        if tuning:
            # Below this, shorter steps also shorten the path, which is worse than rejections.
            whole_path = self._leapfrog * _MOST_LEAPFROGS > self._path
            wanted = _ACCEPTANCE["population"] if whole_path else _ACCEPTANCE["population"] / 2
            surplus = float(np.exp(np.minimum(gain, 0)).mean()) - wanted
            self._leapfrog = min(self._leapfrog * math.exp(tuning * surplus), math.pi / 2)

    def _trajectory(
        self, distances: Floats, variances: Floats, reach: float
    ) -> tuple[Floats, Floats, _Fit, Floats]:
        """Propose steps of the coefficients by split Hamiltonian dynamics (Shahbaba et al. 2014).

        Under the quadratics the whitened coefficients turn in a circle. What the quadratics miss
        kicks them along the way.
        """
        regressors, fit, no_prior = self._regressors, self._fit, np.zeros_like(distances)
        whitening = moves.regression_whitening(self._quadratic.precision, regressors, variances)
        whitened = partial(moves.whitened_gradient, whitening, regressors)

        def kicked(fit: _Fit) -> Floats:
            kick = angle / 2 * whitened(fit.gradients - fit.quadratic_gradients, no_prior)
            return np.minimum(np.maximum(kick, -3), 3)  # a diverging path stays finite

        count = min(
            math.ceil(self._path / self._leapfrog - self._rng.random() / 2), _MOST_LEAPFROGS
        )
        angle = reach * min(self._path / count, 1.1 * self._leapfrog)
        place = start = -whitened(fit.quadratic_gradients, -distances / variances)
        momentum = self._rng.standard_normal(start.shape)
        before = fit.missed.sum(axis=1) - (place**2 + momentum**2).sum(axis=1) / 2
        kick = kicked(fit)
        for _ in range(count):
            turned = (place + 1j * (momentum + kick)) * np.exp(-1j * angle)
            place = turned.real
            steps = ((place - start)[:, None] @ whitening).reshape(distances.shape)
            values = moves.carried(regressors, steps, self.values)
            fit = self._judge(values, sloped=True)
            kick = kicked(fit)
            momentum = turned.imag + kick
        after = fit.missed.sum(axis=1) - (place**2 + momentum**2).sum(axis=1) / 2
        return steps, values, fit, after - before

    def _redraw(self) -> None:
        """Draw all but the cells' values from their distributions given those values."""
        rng = self._rng
        if self._components:
            rng.standard_normal(out=self._effects)
            rng.standard_normal(out=self.coefficients)
            moves.redraw_effects(
                self.values - self._prior_mean[0],
                self._design,
                self._random,
                self._members,
                self._bounds,
                self._variances(),
                self._prior_variance * self._prior_multipliers,
                self._effects,
                self.coefficients,
            )
            self.coefficients += self._prior_mean
            squares = self._effects**2
            # The SDs' distribution under a flat prior, accepted on their real one.
            counts = self._sd_members.sum(axis=1)[:, None]
            sums = self._sd_members @ (squares / self._multipliers)
            sds = np.sqrt(sums / rng.chisquare(counts - 1, self.sds.shape)).clip(_SMALLEST_SD)
            gain = (self.sds**2 - sds**2) / (2 * self._sd_scale**2)
            self.sds = np.where(gain > -rng.standard_exponential(gain.shape), sds, self.sds)
            scores = squares / self.sds.take(self._random.sd, axis=1) ** 2
            self._multipliers = (FREEDOM + scores) / rng.chisquare(FREEDOM + 1, scores.shape)
        scores = (self.coefficients - self._prior_mean) ** 2 / self._prior_variance
        freedom = self._prior_freedom
        self._prior_multipliers = (freedom + scores) / rng.chisquare(freedom + 1, scores.shape)


class _Component:
    """One kind of random effect, such as people's intercepts. Its effects share no cell."""

    def __init__(self, effect: Integers, loading: Floats) -> None:
        self.effects = slice(effect.min(), effect.max() + 1)
        self.group, self.loading = effect - effect.min(), loading
        self.lengths = np.full(self.group.max() + 1, 2.0)
        self.precision = np.empty(0)
        self._order = np.argsort(self.group, kind="stable")
        self._starts = np.flatnonzero(np.diff(self.group[self._order], prepend=-1))

    def total(self, by_cell: Floats) -> Floats:
        """Sum the second axis, of cells, within each effect."""
        if len(self._starts) == len(self.group):
            return by_cell
        return np.add.reduceat(by_cell.take(self._order, axis=1), self._starts, axis=1)
