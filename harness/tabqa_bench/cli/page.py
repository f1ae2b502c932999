"""The page that `leaderboard` and `run` print under `--format html`, and its options."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import click

from tabqa_bench.cli.options import Decorated
from tabqa_bench.contracts.errors import UsageError
from tabqa_bench.messages import say
from tabqa_bench.results.reading import Run

if TYPE_CHECKING:
    from tabqa_leaderboards.analysis.boards import Board
    from tabqa_leaderboards.analysis.descriptions import Descriptions
    from tabqa_leaderboards.analysis.sheets import Report
    from tabqa_leaderboards.analysis.views import Additions

DEFAULT_TITLE = "Table QA leaderboard"
LEFT_OUT = (
    "Some runs are on your own files. The page leaves out their questions, tables and answers, and "
    "numbers their files and tasks. To publish those too, use leaderboard --own-text."
)
RELABELLED = (
    "The page leaves your folders, files and prompts out of the models' names. Choose other names "
    "with run --name, or publish these with leaderboard --own-text."
)


def page_options(command: Decorated) -> Decorated:
    title = click.option("--title", metavar="TEXT", help="Of the page of --format html.")
    own_text = click.option(
        "--own-text",
        is_flag=True,
        help="Put your own files' text, and your paths, prompts and error messages, on the page.",
    )
    return title(own_text(command))


@dataclass(frozen=True)
class Page:
    title: str
    own_text: bool
    descriptions: "Descriptions"

    def renamed(self, runs: Sequence[Run]) -> list[Run]:
        """The runs as the page may name them."""
        from tabqa_leaderboards.analysis.own_text import has_own_text, without_own_names

        if self.own_text or not any(has_own_text(run, self.descriptions) for run in runs):
            return list(runs)
        say(LEFT_OUT)
        return without_own_names(runs, self.descriptions)

    def relabel(self, boards: Sequence["Board"]) -> None:
        """Give the rows the labels that the page may print."""
        from tabqa_leaderboards.analysis.own_labels import hide_in_labels

        if not self.own_text and hide_in_labels([row for board in boards for row in board.rows]):
            say(RELABELLED)

    def text(
        self,
        boards: Sequence["Board"],
        metrics: Sequence[str] = (),
        beside: "Additions | None" = None,
    ) -> str:
        from tabqa_leaderboards.render.page import leaderboard_page

        self.relabel(boards)
        page = leaderboard_page(
            boards, metrics, beside, self.descriptions, title=self.title, own_text=self.own_text
        )
        return f"{page}\n"

    def plain_text(self, report: "Report") -> str:
        """Just these tables, for a shape of leaderboard that the page does not have."""
        from tabqa_leaderboards.render.report_page import report_page

        return f"{report_page(report, self.title)}\n"


def page_for(is_html: bool, title: str | None = None, own_text: bool = False) -> Page | None:
    """`None` for any other format, which the page's options are refused with."""
    if is_html:
        return Page(title or DEFAULT_TITLE, own_text, _descriptions())
    if title or own_text:
        raise UsageError(f"{'--title' if title else '--own-text'} is only for --format html.")
    return None


def _descriptions() -> "Descriptions":
    from tabqa_bench.loading.descriptions import built_in, summaries, task_summaries
    from tabqa_bench.loading.registry import open_registry
    from tabqa_leaderboards.analysis.descriptions import Descriptions

    with open_registry() as registry:
        suites = built_in(registry, "suite")
        return Descriptions(
            summaries(suites),
            cache(partial(task_summaries, suites)),
            summaries(built_in(registry, "metric")),
            summaries(built_in(registry, "perturbation")),
        )
