from .errors import InputError as InputError
from .inference.auto import Auto as Auto
from .inference.fit_problem import FitProblem as FitProblem
from .inference.nested import Nested as Nested
from .inference.priors import CentredLogRatio as CentredLogRatio
from .inference.priors import CustomPrior as CustomPrior
from .inference.priors import LogUniform as LogUniform
from .inference.priors import Normal as Normal
from .inference.priors import Periodic as Periodic
from .inference.priors import Prior as Prior
from .inference.priors import Uniform as Uniform
from .inference.problem import Problem as Problem
from .inference.result import Result as Result
from .inference.result_file import load_result as load_result
from .inference.retrieval import retrieve as retrieve
from .observations import Data as Data
from .observations import Instrument as Instrument
from .observations import Spectrum as Spectrum
from .observations import read_spectrum as read_spectrum
from .opacity import Table as Table
from .opacity import load_table as load_table

__version__: str
