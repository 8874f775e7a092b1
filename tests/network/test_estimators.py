import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from limbwood.network.estimators import NetworkAutoencoder, NetworkClassifier, NetworkRegressor
from network_reference import friedman, rms

SMALL = {"members": 1, "epochs": 30, "n_jobs": 1}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [NetworkRegressor(8, **SMALL), NetworkClassifier(8, **SMALL), NetworkAutoencoder(2, **SMALL)],
    ids=["regressor", "classifier", "autoencoder"],
)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert len(results) > 40


def test_a_grid_search_over_a_pipeline():
    x = np.random.default_rng(0).normal(size=(300, 2))
    y = np.where(x[:, 0] * x[:, 1] > 0, "same", "opposite")
    pipeline = make_pipeline(NetworkAutoencoder(2, **SMALL), NetworkClassifier(**SMALL))
    search = GridSearchCV(pipeline, {"networkclassifier__layers": [(), (16,)]}, cv=2).fit(x, y)
    assert search.best_params_ == {"networkclassifier__layers": (16,)}
    assert search.best_score_ > 0.9


def test_warm_starts_error_bars_and_the_warning():
    x, y = friedman(300)
    model = NetworkRegressor(members=1, epochs=0, steps=3, warm_start=True, n_jobs=1)
    errors = []
    for _ in range(3):
        with pytest.warns(ConvergenceWarning):
            errors.append(rms(model.fit(x, y).predict(x) - y))
    assert errors[0] > errors[1] > errors[2]
    near, far = model.predict([[0.5] * 5, [5] * 5], return_std=True)[1]
    assert far > 3 * near
