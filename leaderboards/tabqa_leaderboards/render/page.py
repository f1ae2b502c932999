"""The leaderboard as one HTML file that needs no network. Its scripts draw it from plain data."""

from collections.abc import Sequence

from tabqa_bench import Run
from tabqa_leaderboards.analysis import views
from tabqa_leaderboards.analysis.boards import Board
from tabqa_leaderboards.analysis.descriptions import Descriptions
from tabqa_leaderboards.analysis.overall import overall
from tabqa_leaderboards.analysis.own_text import has_own_text
from tabqa_leaderboards.render.embedding import fill
from tabqa_leaderboards.render.page_misses import misses_data
from tabqa_leaderboards.render.page_scores import PageScores


def leaderboard_page(
    boards: Sequence[Board],
    metrics: Sequence[str],
    beside: views.Additions | None,
    descriptions: Descriptions,
    *,
    title: str,
    own_text: bool,
) -> str:
    """Without `own_text`, no answer is read from a run on the user's own files."""

    def may_quote(run: Run) -> bool:
        return own_text or not has_own_text(run, descriptions)

    # The figures are the cells that the other formats print, so none can differ from theirs.
    sheets = dict(
        zip(boards, views.leaderboard(boards, "model", metrics, beside).sheets, strict=True)
    )
    ranking = overall(boards)
    in_order = [*(column.board for column in ranking.columns), *ranking.left_out]
    if not any(row.rank for row in ranking.rows):
        # The page then opens on each suite's own ranking, and the fullest says most.
        in_order.sort(key=lambda board: -len(board.rows))
    in_order.sort(key=lambda board: all(row.reference for row in board.rows))
    scores = PageScores(in_order, ranking, descriptions, may_quote)
    page = {
        "updated": max(run.info.created for b in boards for r in b.rows for run in r.runs)[:10],
        "overall": scores.overall(),
        "suites": [
            scores.suite(board, sheets[board], beside.notes([board]) if beside else [])
            for board in in_order
        ],
    }
    answers = misses_data(in_order, may_quote, quotes_errors=own_text)
    return fill("page.html", title=title, page=page, answers=answers)
