"""Read other people's tables into NumPy columns by role, in SI units."""

from stopline_host.tables.formats import SUFFIXES
from stopline_host.tables.table import Table, read_table

__all__ = ["SUFFIXES", "Table", "read_table"]
