"""A slow network in float64 NumPy, differentiated only by finite differences."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, log_softmax

FUNCTIONS = {
    "linear": lambda z: z,
    "sigmoid": expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "softsign": lambda z: z / (1 + np.abs(z)),
    "softplus": lambda z: np.logaddexp(0, z),
    "silu": lambda z: z * expit(z),
}


def outputs(weights, widths, units, x):
    """Before any softmax."""
    for (before, after), unit in zip(pairwise(widths), units, strict=True):
        matrix, weights = np.split(weights, [(before + 1) * after])
        x = FUNCTIONS[unit](np.column_stack([x, np.ones(len(x))]) @ matrix.reshape(-1, after))
    return x


def derivative(function, at, step=1e-7):
    """[*the function's axes, len(at)]"""
    changes = [function(at + d) - function(at - d) for d in step * np.eye(len(at))]
    return np.stack(changes, axis=-1) / (2 * step)


def ln_probabilities(y, classes):
    return [log_softmax(group, axis=1) for group in np.split(y, np.cumsum(classes)[:-1], axis=1)]


def whitened(maps, values):
    return (values - [m.offset for m in maps]) / [m.scale for m in maps]


def friedman(rows, columns=5, seed=0):
    x = np.random.default_rng(seed).random((rows, columns))
    a, b, c, d, e = x.T[:5]
    return x, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
