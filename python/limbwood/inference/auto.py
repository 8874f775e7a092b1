"""The default method, which chooses another."""

from typing import ClassVar, Literal

from limbwood.inference.method import Method, Settings
from limbwood.inference.nested import Nested
from limbwood.inference.problem import Problem
from limbwood.inference.result import Result


class Auto(Method):
    """Runs `nested` with its defaults. The result's `method` and diagnostics say what was run."""

    resumes: ClassVar[bool] = True
    name: Literal["auto"] = "auto"

    def run(self, problem: Problem, settings: Settings) -> Result:
        why = "auto chose nested, which suits any problem"
        return Nested().run(problem, settings).amended(diagnostics={"auto": why})
