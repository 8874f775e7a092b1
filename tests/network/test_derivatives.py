"""Predictions, gradients, Gauss-Newton products and error bars against dense float64 algebra."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import block_diag

import limbwood as lw
import network_reference as reference
from limbwood._native import core
from limbwood.network.options import UNITS


def random_network(rng, widths, units, classes=(), sigma=(), double=False):
    sizes = [(a + 1) * b for a, b in pairwise(widths)]
    weights = np.concatenate(
        [rng.normal(0, a**-0.5, n) for a, n in zip(widths, sizes, strict=False)]
    )
    shape = core.Architecture(widths, [UNITS.index(unit) for unit in units], classes)
    inputs, outputs = ([core.ColumnMap()] * n for n in (widths[0], 0 if classes else widths[-1]))
    return weights, core.Network(shape, inputs, outputs, [core.Member(weights, [], sigma)], double)


@pytest.mark.parametrize("loss", ["chi2", "chi2 with accuracies", "softmax", "two softmaxes"])
@pytest.mark.parametrize("unit", UNITS)
def test_gradient_and_gauss_newton_product(unit, loss):
    rng = np.random.default_rng(1)
    classes = {"softmax": [5], "two softmaxes": [2, 3]}.get(loss, [])
    widths, units = [3, 9, 4, 5], [unit, unit, "linear" if loss == "softmax" else unit]
    rows, sigma = 101, np.array([] if classes else [0.5, 1, 2, 0.3, 1.5])
    weights, network = random_network(rng, widths, units, classes, sigma)
    x = rng.normal(size=(rows, 3))
    t = rng.integers(classes, size=(rows, len(classes))) if classes else rng.normal(size=(rows, 5))
    accuracies = rng.uniform(0, 2, t.shape) if "accuracies" in loss else None
    precision = (
        None if classes else ((np.ones(t.shape) if accuracies is None else accuracies) / sigma) ** 2
    )

    def outputs(w):
        return reference.outputs(w, widths, units, x)

    def misfit(w):
        if not classes:
            return np.sum(precision * (outputs(w) - t) ** 2) / 2
        groups = reference.ln_probabilities(outputs(w), classes)
        return -sum(ln_p[range(rows), truth].sum() for ln_p, truth in zip(groups, t.T, strict=True))

    if classes:
        p = [np.exp(ln_p) for ln_p in reference.ln_probabilities(outputs(weights), classes)]
        hessians = [
            block_diag(*(np.diag(g[r]) - np.outer(g[r], g[r]) for g in p)) for r in range(rows)
        ]
    else:
        hessians = list(map(np.diag, precision))
    jacobian = reference.derivative(outputs, weights)
    gauss_newton = sum(j.T @ h @ j for j, h in zip(jacobian, hessians, strict=True))

    direction = rng.normal(size=len(weights))
    found = network.differentiate((x, t, accuracies), direction)
    expected = misfit(weights), reference.derivative(misfit, weights), gauss_newton @ direction
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


@pytest.mark.parametrize("double", [False, True])
def test_any_shape_predicts_as_numpy_does_and_row_by_row(double):
    rng = np.random.default_rng(2)
    for _ in range(40):
        widths = rng.integers(1, 70, rng.integers(2, 6)).tolist()
        units = rng.choice(UNITS, len(widths) - 1)
        weights, network = random_network(rng, widths, units, double=double)
        x = rng.normal(0, rng.choice([1, 100]), (rng.integers(1, 200), widths[0]))
        found, expected = network.predict(x, 2), reference.outputs(weights, widths, units, x)
        tolerance = (1e-13 if double else 3e-6) * np.abs(x).max()
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
        np.testing.assert_array_equal(network.predict(x[-1:], 1), found[-1:])


@pytest.mark.parametrize(
    ("kind", "output_unit", "weighted"),
    [("full", "linear", False), ("full", "tanh", True), ("last_layer", "linear", False)],
)
def test_error_bars_match_the_dense_formula(kind, output_unit, weighted):
    rng = np.random.default_rng(3)
    x = rng.uniform(-2, 2, (130, 2))
    y = np.column_stack([np.sin(x[:, 0]), 30 * x.prod(axis=1)]) + rng.normal(0, [0.05, 3], (130, 2))
    accuracies = rng.uniform(0.5, 2, y.shape) if weighted else np.ones(y.shape)
    options = lw.NetworkOptions(
        layers=(9, 8),
        members=1,
        output_unit=output_unit,
        validation_fraction=0,
        steps=5,
        error_bars=kind,
    )
    network = lw.train_network(x, y, options, accuracies=accuracies if weighted else None)
    native, member = network.native, network.native.members[0]
    new = rng.uniform(-4, 4, (100, 2))

    def jacobian(rows):
        h = reference.whitened(native.input_maps, rows)
        whole = reference.derivative(
            lambda w: reference.outputs(w, network.widths, network.units, h), member.weights
        )
        return whole[..., first:]

    first = 0 if kind == "full" else -9 * 2
    alpha = np.repeat(member.alpha, [9] * 3 + [8] * 10 + [2] * 9)[first:]
    j = (jacobian(x) * (accuracies / member.sigma)[..., None]).reshape(-1, len(alpha))
    covariance = np.linalg.inv(j.T @ j + np.diag(alpha))
    variance = np.einsum("rki,ij,rkj->rk", jacobian(new), covariance, jacobian(new), optimize=True)
    variance *= np.square([m.scale for m in native.output_maps])
    np.testing.assert_allclose(network.error_bars(new, noise=False), variance**0.5, rtol=1e-3)
    np.testing.assert_allclose(network.error_bars(new) ** 2, variance + network.noise**2, rtol=2e-3)


def test_an_ensemble_gives_the_mean_and_scatter_of_its_members():
    x, y = reference.friedman(100)
    options = lw.NetworkOptions(members=3, epochs=5, steps=0, error_bars="none")
    network = lw.train_network(x, y, options)
    native = network.native
    each = [
        core.Network(native.architecture, native.input_maps, native.output_maps, [m]).predict(x, 1)
        for m in native.members
    ]
    np.testing.assert_allclose(network.outputs(x), np.mean(each, axis=0))
    np.testing.assert_allclose(network.error_bars(x, noise=False), np.std(each, axis=0)[:, 0])
