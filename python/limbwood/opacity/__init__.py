"""Opacity tables: the embedded pack, users' files, downloads and line lists."""

from limbwood.opacity.load import load_table
from limbwood.opacity.species import molar_mass
from limbwood.opacity.table import Table

__all__ = ["Table", "load_table", "molar_mass"]
