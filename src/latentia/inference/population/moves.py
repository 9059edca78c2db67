"""The sampler's compiled parts. Arrays run by chain, then cell or effect, then parameter."""

import math

import numpy as np

from latentia.arrays import Floats, Integers
from latentia.inference.compiled import inner_kernel, vector_kernel
from latentia.inference.population.likelihoods import Quadratic
from latentia.inference.population.random_effects import RandomEffects


@vector_kernel
def evaluate(quadratic: Quadratic, values: Floats) -> tuple[Floats, Floats]:
    """Return each quadratic's height and gradient."""
    linear, precision = quadratic
    chains, cells, size = values.shape
    heights, gradients = np.zeros((chains, cells)), np.empty(values.shape)
    for cell in range(cells):
        for chain in range(chains):
            for i in range(size):
                slope = linear[cell, i]
                for j in range(size):
                    slope -= precision[cell, i, j] * values[chain, cell, j]
                gradients[chain, cell, i] = slope
                heights[chain, cell] += values[chain, cell, i] * (linear[cell, i] + slope) / 2
    return heights, gradients


@vector_kernel
def step_effects(
    precision: Floats,
    gradients: Floats,
    effects: Floats,
    variances: Floats,
    lengths: Floats,
    noise: Floats,
) -> None:
    """Replace `noise` by a step of each effect, given its cells' summed precision and gradient.

    These Crank-Nicolson steps would leave the posterior unchanged if the quadratics were exact, so
    they are accepted on the change in what the quadratics miss.
    """
    chains, count, size = effects.shape
    matrix, gradient = np.empty((size, size)), np.empty(size)
    for effect in range(count):
        for chain in range(chains):
            for i in range(size):
                for j in range(i + 1):
                    matrix[i, j] = precision[effect, i, j]
                prior = 1 / variances[chain, effect, i]
                matrix[i, i] += prior
                gradient[i] = gradients[chain, effect, i] - prior * effects[chain, effect, i]
            _step(matrix, gradient, lengths[chain, effect], noise[chain, effect])


@vector_kernel
def regression_whitening(precision: Floats, regressors: Floats, variances: Floats) -> Floats:
    """Return, for each chain, the inverse Cholesky factor of all coefficients' joint precision.

    `regressors` run by chain, cell, coefficient and parameter, and `variances` are the priors'.
    """
    chains, cells, count, size = regressors.shape
    matrix, unit = np.empty((count * size, count * size)), np.empty(count * size)
    whitening = np.empty((chains, count * size, count * size))
    for chain in range(chains):
        blocks = np.zeros((count, count, size, size))
        for cell in range(cells):
            for m in range(count):
                for n in range(m + 1):
                    if regressors[chain, cell, m, 0] and regressors[chain, cell, n, 0]:
                        for i in range(size):
                            left = regressors[chain, cell, m, i]
                            for j in range(size):
                                right = regressors[chain, cell, n, j]
                                blocks[m, n, i, j] += left * precision[cell, i, j] * right
        for row in range(count * size):
            for column in range(row + 1):
                matrix[row, column] = blocks[row // size, column // size, row % size, column % size]
            matrix[row, row] += 1 / variances[chain, row // size, row % size]
            _extend_cholesky(matrix, row)
            unit[:] = 0.0
            unit[row] = 1.0
            _solve_upper(matrix, unit, row + 1)
            for column in range(count * size):
                whitening[chain, row, column] = unit[column]
    return whitening


@vector_kernel
def whitened_gradient(
    whitening: Floats, regressors: Floats, by_cell: Floats, of_prior: Floats
) -> Floats:
    """Carry the cells' gradients, and add the prior's, to the whitened coefficients."""
    chains, cells, count, size = regressors.shape
    total, white = of_prior.copy(), np.zeros((chains, count * size))
    for chain in range(chains):
        for cell in range(cells):
            for m in range(count):
                for i in range(size):
                    total[chain, m, i] += regressors[chain, cell, m, i] * by_cell[chain, cell, i]
        flat = total[chain].ravel()
        for row in range(count * size):
            for column in range(row + 1):
                white[chain, row] += whitening[chain, row, column] * flat[column]
    return white


@vector_kernel
def carried(regressors: Floats, steps: Floats, values: Floats) -> Floats:
    """Return the cells' values after these steps of the coefficients."""
    chains, cells, count, size = regressors.shape
    moved = values.copy()
    for chain in range(chains):
        for cell in range(cells):
            for m in range(count):
                for i in range(size):
                    moved[chain, cell, i] += regressors[chain, cell, m, i] * steps[chain, m, i]
    return moved


@vector_kernel
def redraw_effects(
    values: Floats,
    design: Floats,
    random: RandomEffects,
    members: Integers,
    bounds: Integers,
    variances: Floats,
    prior_variances: Floats,
    effects: Floats,
    coefficients: Floats,
) -> None:
    """Draw the coefficients and effects anew, given that they must add up to `values`.

    Both arrive holding standard normal noise. `values` are taken from the intercept's prior mean,
    and person p's cells are `members[bounds[p]:bounds[p + 1]]`.
    """
    _, effect, loading, _, _ = random
    chains, cells, size = values.shape
    count, most = design.shape[1], np.max(bounds[1:] - bounds[:-1])
    roots = np.empty((len(bounds) - 1, most, most))
    white = np.empty((cells, count + 1))  # the design and the values, with correlations taken out
    matrix, gradient = np.empty((count, count)), np.empty(count)
    drawn, left = np.empty(count), np.empty(most)
    for chain in range(chains):
        for d in range(size):
            matrix[:], gradient[:] = 0.0, 0.0
            for m in range(count):
                matrix[m, m], drawn[m] = 1 / prior_variances[chain, m, d], coefficients[chain, m, d]
            for e in range(effects.shape[1]):
                effects[chain, e, d] *= math.sqrt(variances[chain, e, d])
            for p in range(len(roots)):
                first, root = bounds[p], roots[p]
                for i in range(bounds[p + 1] - first):
                    cell = members[first + i]
                    for j in range(i + 1):
                        other, root[i, j] = members[first + j], 0.0
                        for k in range(len(effect)):
                            if effect[k, cell] == effect[k, other]:
                                shared = loading[k, cell] * loading[k, other]
                                root[i, j] += shared * variances[chain, effect[k, cell], d]
                    _extend_cholesky(root, i)
                    for m in range(count + 1):
                        total = design[cell, m] if m < count else values[chain, cell, d]
                        for j in range(i):
                            total -= root[i, j] * white[first + j, m]
                        white[first + i, m] = total * root[i, i]
                    for m in range(count):
                        gradient[m] += white[first + i, m] * white[first + i, count]
                        for n in range(m + 1):
                            matrix[m, n] += white[first + i, m] * white[first + i, n]
            _step(matrix, gradient, 1.0, drawn)
            coefficients[chain, :, d] = drawn

            # Matheron's rule: correct a draw from the effects' prior by what it leaves unexplained.
            for p in range(len(roots)):
                first, own = bounds[p], bounds[p + 1] - bounds[p]
                for i in range(own):
                    cell = members[first + i]
                    left[i] = values[chain, cell, d]
                    for m in range(count):
                        left[i] -= design[cell, m] * drawn[m]
                    for k in range(len(effect)):
                        left[i] -= loading[k, cell] * effects[chain, effect[k, cell], d]
                _solve_lower(roots[p], left, own)
                _solve_upper(roots[p], left, own)
                for i in range(own):
                    cell = members[first + i]
                    for k in range(len(effect)):
                        e = effect[k, cell]
                        effects[chain, e, d] += variances[chain, e, d] * loading[k, cell] * left[i]


@inner_kernel
def _step(precision: Floats, gradient: Floats, length: float, noise: Floats) -> None:
    """Turn `noise` into a step under a normal distribution. A `length` of 1 is a fresh draw."""
    size = len(gradient)
    for row in range(size):
        _extend_cholesky(precision, row)
    _solve_lower(precision, gradient, size)
    for i in range(size):
        noise[i] = (1 - math.sqrt(1 - length**2)) * gradient[i] + length * noise[i]
    _solve_upper(precision, noise, size)


# LAPACK's call overhead is several times the work on matrices this small. The factor replaces the
# lower triangle, with the reciprocals on its diagonal.
@inner_kernel
def _extend_cholesky(matrix: Floats, row: int) -> None:
    for j in range(row + 1):
        total = matrix[row, j]
        for k in range(j):
            total -= matrix[row, k] * matrix[j, k]
        if j < row:
            matrix[row, j] = total * matrix[j, j]
        else:
            matrix[row, row] = 1 / math.sqrt(max(total, 1e-14 * matrix[row, row]))


@inner_kernel
def _solve_lower(root: Floats, x: Floats, size: int) -> None:
    for i in range(size):
        total = x[i]
        for j in range(i):
            total -= root[i, j] * x[j]
        x[i] = total * root[i, i]


@inner_kernel
def _solve_upper(root: Floats, x: Floats, size: int) -> None:
    for i in range(size - 1, -1, -1):
        solved = x[i] = x[i] * root[i, i]
        for j in range(i):
            x[j] -= root[i, j] * solved
