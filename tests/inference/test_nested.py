"""Awkward likelihoods whose evidence has a closed form."""

import math

import numpy as np
import pytest
from scipy import special, stats

import limbwood as lw

SQUARE = {"x": lw.Uniform(0, 1), "y": lw.Uniform(0, 1)}


def run(priors, ln_l, seed=0, live_points=400, **options):
    problem = lw.Problem(priors, ln_l, vectorised=True, **options)
    return lw.retrieve(problem, lw.Nested(live_points=live_points), seed=seed, threads=1)


def check_evidence(priors, ln_l, ln_z, **options):
    results = [run(priors, ln_l, seed, **options) for seed in range(12)]
    assert all(result.converged for result in results)
    pulls = np.array([(result.ln_z - ln_z) / result.ln_z_error for result in results])
    assert abs(pulls.mean()) < 3 / math.sqrt(12)
    assert 0.4 < pulls.std(ddof=1) < 1.7
    return results


def peak(values, centre, sd):
    return stats.norm.logpdf(np.asarray(values), centre, sd).sum(axis=1)


def test_a_normal_prior_and_likelihood():
    ln_z = stats.norm.logpdf(1, 0, math.hypot(1, 0.1))
    results = check_evidence({"x": lw.Normal(0, 1)}, lambda v: peak(v, 1, 0.1), ln_z)
    found = np.mean([result.quantiles("x") for result in results], axis=0)
    assert found == pytest.approx(stats.norm.ppf([0.16, 0.5, 0.84], 1 / 1.01, 101**-0.5), abs=0.005)


def test_a_posterior_far_into_a_priors_tail():
    ln_z = stats.norm.logpdf(5, 0, math.hypot(1, 0.1))
    results = check_evidence({"x": lw.Normal(0, 1)}, lambda v: peak(v, 5, 0.1), ln_z)
    assert [r.quantiles("x")[1] for r in results] == pytest.approx([5 / 1.01] * 12, abs=0.02)


@pytest.mark.parametrize("slope", [0, 1])
def test_a_likelihood_that_rises_to_an_edge(slope):
    def ln_l(values):
        gap = values["x"] - slope * values["y"]
        return np.where(gap > 0, -1e6 * gap, -np.inf)

    check_evidence(SQUARE, ln_l, math.log(1e-6))


def test_a_staircase_of_plateaus():
    def ln_l(values):  # nested squares, each of a quarter the area and three times the likelihood
        return math.log(3) * np.minimum(np.floor(-np.log2(2 * abs(values - 0.5).max(axis=1))), 6)

    check_evidence(SQUARE, ln_l, math.log(sum(0.75 * 0.75**k for k in range(6)) + 0.75**6))


def test_a_peak_on_a_wide_plateau():
    def ln_l(values):
        return np.maximum(peak(values, 0.5, 0.02), -5)

    check_evidence(SQUARE, ln_l, math.log(1 + math.exp(-5)))


def test_a_constant_likelihood():
    result = run(SQUARE, lambda values: np.full(len(values), -3.0))
    assert (result.converged, result.ln_z) == (True, pytest.approx(-3))
    assert result.ln_z_error < 1e-6
    assert result.ess == pytest.approx(len(result.values))
    assert "same at every point" in result.warnings[0]


def test_modes_get_their_masses():
    def ln_l(values):
        return np.logaddexp(peak(values, 0.2, 0.005) + math.log(3), peak(values, 0.7, 0.03))

    results = check_evidence(SQUARE, ln_l, math.log(4))
    shares = [np.mean(result.samples["x"] < 0.5) for result in results]
    assert np.mean(shares) == pytest.approx(0.75, abs=0.03)


def test_zero_likelihood_lowers_the_evidence_but_rejection_does_not():
    def inside(values):
        return values["x"] < 0.1

    def ln_l(values):
        return peak(values, [0.05, 0.5], 0.01)

    check_evidence(SQUARE, lambda v: np.where(inside(v), ln_l(v), -np.inf), 0)
    result = check_evidence(SQUARE, ln_l, math.log(10), constraints={"x is small": inside})[0]
    assert result.diagnostics["valid_fraction"] == pytest.approx(0.1, abs=0.015)
    assert result.diagnostics["rejections"]["x is small"] > 3000


def test_a_needle_of_nonzero_likelihood():
    def ln_l(values):
        return np.where(values["x"] < 1e-4, peak(values[:, 1:], 0.5, 0.05), -np.inf)

    result = run(SQUARE, ln_l)
    assert result.converged
    assert result.ln_z == pytest.approx(math.log(1e-4), abs=3 * result.ln_z_error)


def test_an_empty_prior_is_refused_with_its_reasons():
    with pytest.raises(lw.InputError, match=r"only 0 of .* rejected: never"):
        run(SQUARE, np.sum, constraints={"never": lambda values: values["x"] > 2})


def test_a_periodic_peak_across_the_seam():
    priors = {"angle": lw.Periodic(0, 2 * math.pi)}
    results = check_evidence(priors, lambda v: 50 * np.cos(v["angle"]), math.log(special.i0(50)))
    assert np.mean([np.mean(r.samples["angle"] < 3) for r in results]) == pytest.approx(0.5, 0.04)


def test_a_centred_log_ratio_is_renormalised():
    def ln_l(values):  # by symmetry each fraction has the prior mean 1/3
        return np.log(values["a"])

    check_evidence({("a", "b", "c"): lw.CentredLogRatio(1e-3)}, ln_l, math.log(1 / 3))


def test_a_very_thin_ridge():
    def ln_l(values):
        x, y = values["x"], values["y"]
        return stats.norm.logpdf(x, 0.5, 0.1) + stats.norm.logpdf(y, 0.2 + 0.5 * x, 1e-6)

    result = run(SQUARE, ln_l)
    assert result.converged and result.model_calls < 40_000
    assert result.ln_z == pytest.approx(0, abs=3 * result.ln_z_error)


def test_a_noisy_likelihood_has_not_converged():
    random = np.random.default_rng(0)
    result = run(SQUARE, lambda values: 10 * random.normal(size=len(values)), live_points=50)
    assert not result.converged
    assert result.warnings[0].startswith("not converged")


def test_a_batch_of_one_point():
    ln_l = iter([-1.0])  # every point but the first ties at the top
    result = lw.retrieve(lw.Problem(SQUARE, lambda values: next(ln_l, 0.0)), "nested")
    assert result.ln_z == pytest.approx(0, abs=0.01)
