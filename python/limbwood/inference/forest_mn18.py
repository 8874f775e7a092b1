"""The first published forest: whole trees on noisy spectra."""

import time
from typing import Any, Literal

import numpy as np
from pydantic import Field

from limbwood.errors import import_extra
from limbwood.forest import PathTrees, RandomForest
from limbwood.inference.forest_published import PublishedForest, Votes, observed, within_priors
from limbwood.inference.method import Progress, Settings
from limbwood.inference.problem import Problem
from limbwood.inference.result import Result
from limbwood.inference.training_rows import (
    TrainingRows,
    to_targets,
)

_NOISE_STREAM = 1, 0


class ForestMN18(PublishedForest):
    """The forest of Márquez-Neila et al. (2018): noisy training spectra, and one vote per tree.

    Parameters
    ----------
    noise
        Added to each training depth, as a fraction. A HELA grid has its own already.
    min_impurity_decrease
        For parameters scaled from 0 to 100, as in that paper's code.
    grow
        "whole" trees, with scikit-learn; or only the "paths" that these data follow, which gives
        votes of the same distribution much sooner, but no feature importance.
    """

    name: Literal["forest-mn18"] = "forest-mn18"
    trees: int = Field(default=1000, ge=1, le=1_000_000)
    noise: float = Field(default=50e-6, ge=0, lt=0.01)
    min_impurity_decrease: float = Field(default=0.01, ge=0)
    grow: Literal["whole", "paths"] = "whole"

    def train(self, depths: np.ndarray, targets: np.ndarray, settings: Settings) -> RandomForest:
        """Whole trees that predict `targets` from noisy `depths`."""

        def report(grown: int) -> None:
            settings.progress(Progress(grown / self.trees, len(depths), f"{grown:,} trees"))

        return RandomForest.train(
            depths,
            targets,
            trees=self.trees,
            progress=report,
            **self._tree_options(settings),
        )

    def with_noise(self, rows: TrainingRows, seed: int) -> np.ndarray:
        if rows.noisy:
            return rows.depths
        random = np.random.default_rng([*_NOISE_STREAM, seed])
        return rows.depths + self.noise * random.standard_normal(rows.depths.shape, np.float32)

    def run(self, problem: Problem, settings: Settings) -> Result:
        problem, diagnostics = self.learnable(problem), {}
        if self.grow == "whole":
            import_extra("sklearn", self.name, "learn")
        began = time.perf_counter()
        rows = self.training_rows(problem, settings)
        inputs, targets = (
            self.with_noise(rows, settings.seed),
            to_targets(rows.values, problem.priors),
        )
        if self.grow == "whole":
            forest = self.train(inputs, targets, settings)
            votes = forest.votes(observed(problem.spectra), settings.threads)[0]
            diagnostics["importance"] = dict(zip(problem.names, forest.importance.T, strict=True))
        else:
            trees = PathTrees(inputs, targets, **self._tree_options(settings))
            votes = trees.votes(observed(problem.spectra), self.trees)
        values = within_priors(votes, problem)
        ln_l = problem.log_likelihood(values, settings.threads)
        weights = np.ones(len(values))
        return self._result(
            problem, settings, rows, Votes(values, weights, ln_l), began, [], diagnostics
        )

    def _tree_options(self, settings: Settings) -> dict[str, Any]:
        return {
            "features_per_split": self.features_per_split,
            "min_impurity_decrease": self.min_impurity_decrease / 100**2,
            "seed": settings.seed,
            "threads": settings.threads,
        }
