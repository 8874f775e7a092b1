"""Likelihoods on the unit square that a network finds hard, and their answers by quadrature."""

import numpy as np
from scipy.special import logsumexp

import limbwood as lw

SQUARE = {"x": lw.Uniform(0, 1), "y": lw.Uniform(0, 1)}
SD = 0.02


def peak(v, x=0.3, y=0.3, sd=SD):
    return -0.5 * ((v[:, 0] - x) ** 2 + (v[:, 1] - y) ** 2) / sd**2


def noise(v):
    """Uniform from −2 to 2, and unrelated from one point to the next."""
    return 4 * (43758.5453 * np.sin(12989.8 * v[:, 0] + 78233.1 * v[:, 1]) % 1) - 2


def noisy_peak(v):
    return peak(v) + noise(v)


def second_mode(v):
    """A narrow one, with half the evidence."""
    return np.logaddexp(peak(v), peak(v, 0.75, 0.6, SD / 2) + np.log(4))


def tail(v):
    """A level ridge runs from the peak's flank to the edge, with a third of the evidence."""
    return peak(np.minimum(v, [0.3 + 2.5 * SD, 1]))


def far_needle(v):
    """It has half the evidence, and shows in 4% of the prior."""
    return np.logaddexp(peak(v), peak(v, 0.75, 0.6, SD / 5) + np.log(25))


def bump(v):
    """On the peak's flank, with a third of the evidence."""
    return np.logaddexp(peak(v), peak(v, 0.3 + 2.5 * SD, 0.3, SD / 5) + np.log(12.5))


def step(v):
    return peak(v) + 3 * (v[:, 0] > 0.31)


def allowed(v):
    return (v[:, 0] + v[:, 1] < 0.62) & (np.hypot(v[:, 0] - 0.29, v[:, 1] - 0.29) > 0.01)


def holes(v):
    return np.where(allowed(v), peak(v), -np.inf)


def plateau(v):
    return np.maximum(peak(v), -6)


def problem(ln_l, priors=SQUARE, **options):
    return lw.Problem(priors, ln_l, vectorised=True, **options)


# Each likelihood, and the one whose networks it is given, if any.
HARD = {
    "noise": (noisy_peak, None),
    "pure noise": (noise, None),
    "networks of noise": (peak, noisy_peak),
    "small mode": (second_mode, None),
    "blind to a mode": (second_mode, peak),
    "blind to a tail": (tail, peak),
    "step": (step, None),
    "holes": (holes, None),
    "blind to holes": (holes, peak),
    "plateau": (plateau, None),
}
# These need more live points.
SMALL_FEATURES = {
    "needle": (far_needle, None),
    "bump": (bump, None),
    "blind to a needle": (far_needle, peak),
    "blind to a bump": (bump, peak),
    "a needle is gone": (peak, far_needle),
}


def misses(result, ln_l):
    """The errors of ln Z and of the means, in units of their own standard errors."""
    axis = (np.arange(800) + 0.5) / 800
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    values = ln_l(grid)
    weights = np.exp(values - logsumexp(values))
    mean = weights @ grid
    sd = np.sqrt(weights @ (grid - mean) ** 2)
    ln_z = logsumexp(values) - np.log(len(grid))
    # The masses of separate parts scatter as ln Z does, which is more than the ESS suggests.
    error = np.hypot(result.ess**-0.5, 0.5 * result.ln_z_error)
    shifts = (result.weights @ result.values - mean) / (sd * error)
    return np.array([(result.ln_z - ln_z) / result.ln_z_error, *shifts])
