"""Statistics, tables, figures and pages, all derived from stored results."""

from tabqa_leaderboards.api import Comparison, Rows, compare, leaderboard

__all__ = ["Comparison", "Rows", "compare", "leaderboard"]
