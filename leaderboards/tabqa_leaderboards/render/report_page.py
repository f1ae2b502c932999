"""A report's tables, just as they are, as one HTML file that needs no network."""

from tabqa_leaderboards.analysis.sheets import Report, SheetCell
from tabqa_leaderboards.render.embedding import fill


def report_page(report: Report) -> str:
    return fill("report.html", report=report, blank=SheetCell())
