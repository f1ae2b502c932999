"""A report's tables, just as they are, as one HTML file that needs no network."""

from tabqa_leaderboards.analysis.sheets import Report, SheetCell
from tabqa_leaderboards.render.embedding import fill


def report_page(report: Report, title: str) -> str:
    return fill("report.html", title=title, report=report, blank=SheetCell())
