"""The second published forest: votes weighted by their likelihoods."""

import time
from typing import Literal

import numpy as np
from pydantic import Field

from limbwood._native import core
from limbwood.errors import InputError
from limbwood.forest import PathTrees
from limbwood.inference.forest_published import PublishedForest, Votes, observed, within_priors
from limbwood.inference.method import Progress, Settings
from limbwood.inference.problem import Problem
from limbwood.inference.result import Result
from limbwood.inference.training_rows import (
    to_targets,
)

_TREES_PER_STEP = 1000


class ForestNM20(PublishedForest):
    """The forest of Nixon & Madhusudhan (2020): each tree's vote is weighted by its likelihood.

    Trees are added by the thousand, until the symmetric KL divergence between successive histograms
    of each parameter, in `bins` bins across its range, is under `tolerance`.
    """

    name: Literal["forest-nm20"] = "forest-nm20"
    tolerance: float = Field(default=1e-3, gt=0)
    bins: int = Field(default=50, ge=2, le=10_000)
    max_trees: int = Field(default=100_000, ge=2 * _TREES_PER_STEP, le=10_000_000)

    def run(self, problem: Problem, settings: Settings) -> Result:
        problem, began = self.learnable(problem), time.perf_counter()
        rows = self.training_rows(problem, settings)
        trees = PathTrees(
            rows.depths,
            to_targets(rows.values, problem.priors),
            features_per_split=self.features_per_split,
            seed=settings.seed,
            threads=settings.threads,
        )
        bounds = trees.scaling.low, trees.scaling.low + trees.scaling.span
        votes, ln_l = np.empty((0, problem.dimensions)), np.empty(0)
        divergences, failures = [], []
        while True:
            grown = len(votes)
            more = trees.votes(
                observed(problem.spectra), min(_TREES_PER_STEP, self.max_trees - grown), grown
            )
            votes = np.concatenate([votes, more])
            scores = problem.log_likelihood(within_priors(more, problem), settings.threads)
            ln_l = np.concatenate([ln_l, scores])
            settings.progress(Progress(None, rows.calls + len(votes), f"{len(votes):,} trees"))
            if not grown:
                continue
            divergences.append(
                core.histogram_divergence(votes, ln_l, grown, *bounds, self.bins, settings.threads)
            )
            if divergences[-1] < self.tolerance and len(more) == _TREES_PER_STEP:
                break
            if len(votes) == self.max_trees:
                failures.append(
                    f"not converged: the divergence is still {divergences[-1]:.2g} after "
                    f"{len(votes):,} trees; raise max_trees"
                )
                break
        if np.isneginf(ln_l).all():
            raise InputError("the model rejects every tree's prediction; check the training set")
        values, weights = within_priors(votes, problem), np.exp(ln_l - ln_l.max())
        diagnostics = {"divergences": divergences}
        return self._result(
            problem, settings, rows, Votes(values, weights, ln_l), began, failures, diagnostics
        )
