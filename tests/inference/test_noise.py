import itertools

import numpy as np
import pytest
from scipy import stats

import limbwood as lw

WAVELENGTH = np.linspace(1, 2, 11)
ERRORS = np.linspace(1e-4, 2e-4, 11)
DEPTH = 0.01 + ERRORS * np.random.default_rng(0).normal(size=11)
COVARIANCE = np.outer(ERRORS, ERRORS) * np.exp(-abs(WAVELENGTH[:, None] - WAVELENGTH) / 0.3)


def spectrum(**noise):
    return lw.Spectrum(WAVELENGTH, None, DEPTH, ERRORS, **noise)


def flat_fit(spectra, **options):
    points = sum(map(len, spectra))
    level = {"level": lw.Uniform(0.009, 0.011)}
    return lw.FitProblem(level, lambda v: np.full(points, v["level"]), spectra, **options)


@pytest.mark.parametrize(
    ("covariance", "model_error", "scale", "inflation"),
    list(
        itertools.product(
            [None, COVARIANCE],
            [None, ERRORS[::-1] / 2],
            [1.3, lw.Uniform(1, 2)],
            [2e-8, lw.LogUniform(1e-9, 1e-7)],
        )
    ),
)
def test_every_kind_of_noise_matches_dense_algebra(covariance, model_error, scale, inflation):
    data = spectrum(covariance=covariance, offset=5e-5, error_scale=scale, inflation=inflation)
    problem = flat_fit([data], model_error=model_error)
    values = {"level": 0.0101, "data.0.error_scale": 1.3, "data.0.inflation": 2e-8}
    total = 1.3**2 * (np.diag(ERRORS**2) if covariance is None else covariance)
    total += 2e-8 * np.eye(11) + (0 if model_error is None else np.diag(model_error**2))
    residuals = DEPTH - 5e-5 - 0.0101
    whole = stats.multivariate_normal(cov=total).logpdf(residuals)
    without = [
        stats.multivariate_normal(cov=total[np.ix_(rest, rest)]).logpdf(residuals[rest])
        for rest in ~np.eye(11, dtype=bool)
    ]
    details = problem.details(values)
    assert problem.log_likelihood(values) == pytest.approx([whole], abs=1e-9)
    assert problem.score(values, np.full(11, 0.0101)) == pytest.approx([whole], abs=1e-9)
    assert details.pointwise[0] == pytest.approx(whole - np.array(without), abs=1e-9)
    assert details.chi2[0] == pytest.approx(residuals @ np.linalg.solve(total, residuals))
    assert details.errors[0] == pytest.approx(np.sqrt(np.diag(total)))


def test_vanishing_inflation_returns_the_covariance_likelihood():
    inflated = flat_fit([spectrum(covariance=COVARIANCE, inflation=lw.Uniform(0, 1e-7))])
    plain = stats.multivariate_normal(cov=COVARIANCE).logpdf(DEPTH - 0.01)
    assert inflated.log_likelihood([0.01, 1e-20]) == pytest.approx([plain], abs=1e-8)


def test_each_dataset_owns_its_parameters():
    shifted = spectrum(name="b", offset=lw.Uniform(-1e-3, 1e-3))
    problem = flat_fit([spectrum(error_scale=lw.Uniform(1, 3)), shifted])
    assert problem.noise_parameters == ["data.0.error_scale", "data.b.offset"]
    expected = stats.norm(0.01, 2 * ERRORS).logpdf(DEPTH) + stats.norm(0.0103, ERRORS).logpdf(DEPTH)
    assert problem.log_likelihood([0.01, 2, 3e-4]) == pytest.approx([expected.sum()])
    with pytest.raises(lw.InputError, match="names all differ"):
        flat_fit([shifted, shifted])


def test_a_fit_has_the_bands_and_chi2_of_a_weighted_mean():
    result = lw.retrieve(flat_fit([spectrum(error_scale=2)]), lw.Nested(live_points=400))
    mean, sd = np.average(DEPTH, weights=ERRORS**-2), 2 * np.sum(ERRORS**-2) ** -0.5
    assert (result.fit.bands[:, 0] - mean) / sd == pytest.approx([-2, -1, 0, 1, 2], abs=0.25)
    assert result.chi2_best == pytest.approx(np.sum(((DEPTH - mean) / (2 * ERRORS)) ** 2), 1e-3)
    assert result.fit.residuals == pytest.approx(DEPTH - mean, abs=0.01 * sd)


def test_a_model_of_the_wrong_size_is_refused():
    problem = lw.FitProblem({"a": lw.Uniform(0, 1)}, lambda v: np.zeros(3), [spectrum()])
    with pytest.raises(lw.InputError, match=r"shape \(3,\)"):
        problem.log_likelihood([0.5])
