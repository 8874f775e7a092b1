"""Networks as scikit-learn estimators. Their parameters are the keys of NetworkOptions."""

import warnings
from dataclasses import field, make_dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from limbwood.errors import import_extra

import_extra("sklearn", "an estimator", "learn")

from sklearn import base  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.utils import check_array, check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

from limbwood.network.options import NetworkOptions  # noqa: E402
from limbwood.network.training import train_network  # noqa: E402

_DEFAULTS = {name: item.default for name, item in NetworkOptions.model_fields.items()}
_Parameters: Any = make_dataclass(
    "_Parameters",
    [
        (name, Any, field(default=default, kw_only=name != "layers"))
        for name, default in (
            _DEFAULTS | {"warm_start": False, "random_state": 0, "n_jobs": None}
        ).items()
    ],
    repr=False,
    eq=False,
)


class _Estimator(_Parameters, base.BaseEstimator):
    """`n_jobs` counts threads; None or -1 is every core. The trained Network is `network_`."""

    def _train(self, x: np.ndarray, y: np.ndarray | None, **keywords: Any) -> Self:
        options = NetworkOptions(**{name: getattr(self, name) for name in _DEFAULTS})
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        start = getattr(self, "network_", None) if self.warm_start else None
        self.network_ = train_network(
            x, y, options, start=start, seed=int(seed), threads=self._threads(), **keywords
        )
        self.n_iter_ = max(len(history["alpha"]) for history in self.network_.history)
        if options.steps and not self.network_.converged:
            message = f"the network was still improving after {options.steps} steps; allow more"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _threads(self) -> int:
        return max(self.n_jobs or 0, 0)

    def _checked(self, x: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, x, reset=False, dtype=float)


class NetworkRegressor(base.MultiOutputMixin, base.RegressorMixin, _Estimator):
    """Regression on one or many outputs, with error bars."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._train(
            *validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=float)
        )

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The predictions and, if asked, their standard deviations with the noise included."""
        x = self._checked(X)
        mean = self.network_.predict(x, threads=self._threads())
        return (mean, self.network_.error_bars(x, threads=self._threads())) if return_std else mean


class NetworkClassifier(base.ClassifierMixin, _Estimator):
    """Classification, with calibrated probabilities."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self._train(x, labels, classify=True)
        self.classes_ = np.array(self.network_.labels[0])
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        x = self._checked(X)
        return self.network_.outputs(x, threads=self._threads())

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class NetworkAutoencoder(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Estimator):
    """Compression to the units of the middle layer, or of the narrowest if there is no mirror."""

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._train(validate_data(self, X, dtype=float), None)
        self.encoder_, self.decoder_ = self.network_.halves()
        self._n_features_out = self.encoder_.widths[-1]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        x = self._checked(X)
        return self.encoder_.outputs(x, threads=self._threads())

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.decoder_.outputs(check_array(X), threads=self._threads())
