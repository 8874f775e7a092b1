"""Random forests for regression. Nothing here knows of planets."""

from limbwood.forest.paths import PathTrees
from limbwood.forest.validation import Validation, validate
from limbwood.forest.whole import RandomForest

__all__ = ["PathTrees", "RandomForest", "Validation", "validate"]
