"""Resuming a deterministic sampler by running it again on the stored results of its calls."""

from collections.abc import Callable
from warnings import warn

import numpy as np

from limbwood.inference.journal import Journal
from limbwood.inference.problem import Evaluation, Problem

Evaluate = Callable[[np.ndarray, int], Evaluation]  # of points and threads


class CallLog:
    """Evaluates a problem, answering from the journal for as long as the points are the same."""

    def __init__(
        self, problem: Problem, journal: Journal, evaluate: Evaluate | None = None
    ) -> None:
        self._problem, self._journal = problem, journal
        self._evaluate = evaluate or problem.evaluate
        self._stored = {
            "keys": journal.rows("keys", dtype=np.int64),
            "ln_l": journal.rows("ln_l"),
            "rejections": journal.rows("rejections", dtype=np.uint8),
        }
        self._place = 0
        # The witnesses hold the best call, and the likelihood has confirmed them.
        best = journal.rows("witnesses", (problem.dimensions + 1,))[:, -1].max(initial=-np.inf)
        if (
            len({len(column) for column in self._stored.values()}) > 1
            or not (self._stored["ln_l"] <= best).all()
            or (self._stored["rejections"] > len(problem.rejection_reasons)).any()
        ):
            raise journal.damaged()

    def evaluate(self, unit: np.ndarray, threads: int) -> Evaluation:
        """As the problem's own, for a contiguous array of points."""
        keys, first = unit.view(np.int64).sum(axis=1), self._place
        stored = self._stored["keys"][first : first + len(keys)]
        known = int(np.argmin(np.append(stored == keys[: len(stored)], False)))
        self._place += known
        if known < len(stored):
            self._forget_the_rest()
        if known < len(keys):
            found = self._evaluate(unit[known:], threads)
            self._journal.witness(found.values, found.ln_l)
            self._journal.add(keys=keys[known:], ln_l=found.ln_l, rejections=found.rejections)
            if not known:
                return found
        recalled = Evaluation(
            self._problem.transform(unit[:known]),
            *(self._stored[name][first : self._place] for name in ("ln_l", "rejections")),
        )
        if known == len(keys):
            return recalled
        return Evaluation(*map(np.concatenate, zip(recalled, found, strict=True)))

    def _forget_the_rest(self) -> None:
        if (total := len(self._stored["keys"])) > 2 * self._place:
            warn(
                f"only {self._place:,} of the {total:,} calls in {self._journal.path} could be "
                "used: the options, the release or the kind of processor has changed",
                stacklevel=2,
            )
        self._stored = {name: column[: self._place] for name, column in self._stored.items()}
        self._journal.add(self._stored)
