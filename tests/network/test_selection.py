import numpy as np
import pytest
from scipy.stats import poisson
from sklearn import metrics

import limbwood as lw


@pytest.fixture
def selection():
    rng = np.random.default_rng(0)
    p = rng.beta(0.4, 0.9, 20_000).round(2)  # with ties
    return lw.Selection(p, rng.random(len(p)) < p)


def test_actual_rates_match_scikit_learn(selection):
    p, truth = selection.probabilities, selection.truth
    false, complete, thresholds = metrics.roc_curve(truth, p, drop_intermediate=False)
    np.testing.assert_array_equal(selection.thresholds(), thresholds)
    rates = selection.actual(thresholds)
    np.testing.assert_allclose([rates.completeness, rates.false_positive_rate], [complete, false])
    assert selection.actual(0.3).purity == pytest.approx(metrics.precision_score(truth, p >= 0.3))
    assert selection.area_under_roc(actual=True) == pytest.approx(metrics.roc_auc_score(truth, p))
    nearest = thresholds[np.argmin(false**2 + (1 - complete) ** 2)]
    assert selection.best_threshold(actual=True) == nearest
    purity, recall, cuts = metrics.precision_recall_curve(truth, p)
    best = cuts[np.argmax(purity * recall / (purity + recall))]
    assert selection.best_threshold(actual=True, rule="f1") == best


def test_calibrated_probabilities_expect_the_actual_rates(selection):
    thresholds = np.linspace(0, 0.9, 10)
    blind = lw.Selection(selection.probabilities)
    np.testing.assert_allclose(blind.expected(thresholds), selection.actual(thresholds), atol=0.015)
    np.testing.assert_allclose(
        lw.Selection([0.2, 0.5, 0.9]).expected(0.5), [1.4 / 1.6, 0.7, 0.6 / 1.4]
    )


def test_counts_have_exact_poisson_limits():
    found = lw.Selection([0.9, 0.5, 0.1, 0.2], [1, 0, 0, 1]).counts(
        [0, 0.5, 0.9, 2], bins=[0, 1, 2]
    )
    assert (found.selected.tolist(), found.actual.tolist()) == ([2, 0], [1, 1])
    np.testing.assert_allclose(found.expected, [1.5, 0.2])
    np.testing.assert_allclose(poisson.cdf(found.selected, found.high), 0.1587, atol=1e-4)
    assert (poisson.sf(1, found.low[0]), found.low[1]) == pytest.approx((0.1587, 0), abs=1e-4)


def test_undefined_rates_and_bad_input():
    nothing = lw.Selection([0.1, 0.2], [False, False])
    assert np.isnan(nothing.actual(0.5)[:2]).all()
    assert np.isnan(nothing.best_threshold(actual=True))
    for arguments in ([[1.5]], [[np.nan]], [[0.5], [2]], [[0.5], [0, 1]]):
        with pytest.raises(lw.InputError, match="for each row"):
            lw.Selection(*arguments)
