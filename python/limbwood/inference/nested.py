"""Batch nested sampling. The sampler is in C++; progress and checkpoints sit between its steps."""

import json
import time
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from limbwood._native import core
from limbwood.errors import InputError
from limbwood.inference.assemble import make_result
from limbwood.inference.calls import by_reason
from limbwood.inference.method import ForeignCheckpoint, Method, Progress, Settings
from limbwood.inference.problem import Problem
from limbwood.inference.records import differences, plain
from limbwood.inference.result import Result


class Nested(Method):
    """The options of nested sampling.

    Parameters
    ----------
    live_points
        The mean number in force. The error of ln Z falls as its root, and the cost rises with it.
    tolerance
        Stop when the live points could add less than this to ln Z.
    effort
        Above 1, more calls go into making each new point forget the one that it started from.
    max_calls
        Stop, unconverged, after the first batch that passes this many calls.
    checkpoint_seconds
        The time between checkpoints, if `retrieve` is given a file for them.
    """

    resumes: ClassVar[bool] = True
    name: Literal["nested"] = "nested"
    live_points: int = Field(default=1000, ge=50, le=1_000_000)
    tolerance: float = Field(default=0.1, gt=0, le=1)
    effort: float = Field(default=1, ge=0.5, le=100)
    max_calls: int | None = Field(default=None, gt=0, lt=2**63)
    checkpoint_seconds: float = Field(default=30, ge=0)

    def run(self, problem: Problem, settings: Settings) -> Result:
        sampler = core.Nested(
            problem.native,
            **self.model_dump(include={"live_points", "tolerance", "effort"}),
            max_calls=self.max_calls or 0,
            seed=settings.seed,
            threads=settings.threads,
        )
        # The rules for stopping are left out, so that a run can be taken further.
        shared = self.model_dump(include={"live_points", "effort"}) | {"seed": settings.seed}
        inputs = json.dumps(plain(problem.describe() | {"method": shared}))
        if settings.checkpoint is not None and settings.checkpoint.exists():
            _restore(sampler, settings.checkpoint, inputs)
        self._sample(sampler, settings, inputs)

        found = sampler.result()
        diagnostics = {key: found[key] for key in ("information", "insertion_z", "memory")}
        diagnostics["valid_fraction"] = found["prior_valid"] / found["prior_draws"]
        diagnostics["rejections"] = dict(by_reason(problem, found["rejections"]))
        warnings = [f"not converged: {failure}" for failure in found["failures"]]
        result = make_result(
            problem,
            settings,
            method=self.name,
            **{key: found[key] for key in ("values", "weights", "ln_l", "ln_z", "ln_z_error")},
            converged=not found["failures"],
            model_calls=found["calls"],
            seconds=found["seconds"],
            warnings=warnings,
            diagnostics=diagnostics,
        )
        return result.amended(inputs=result.inputs | {"method": self.model_dump()})

    def _sample(self, sampler: Any, settings: Settings, inputs: str) -> None:
        fraction = 0.0

        def report() -> None:
            nonlocal fraction
            guess, ln_z, calls = sampler.progress()
            fraction = max(fraction, guess)
            status = f"{calls:,} calls" + (f", ln Z {ln_z:.1f}" if fraction > 0 else "")
            settings.progress(Progress(fraction, calls, status))

        def save() -> float:
            if settings.checkpoint is not None:
                sampler.save(settings.checkpoint, inputs)
            return time.monotonic()

        saved = save()  # at once, so that a path that cannot be written is found before the work
        try:
            while not sampler.finished:
                sampler.step(report)
                report()
                if time.monotonic() - saved >= self.checkpoint_seconds:
                    saved = save()
        finally:
            save()


def _restore(sampler: Any, path: Path, inputs: str) -> None:
    try:
        saved = core.Nested.saved_inputs(path)
        if changes := list(differences(json.loads(saved or "{}"), json.loads(inputs))):
            raise InputError(
                f"{path} is the checkpoint of another run: {'; '.join(changes[:5])}. "
                "Undo the change, or delete the file to start again"
            )
        sampler.restore(path, saved)
    except InputError as error:
        raise ForeignCheckpoint(*error.args) from None
