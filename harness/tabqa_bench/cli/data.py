"""`tabqa-bench data`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, TextIO

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.output import print_table
from tabqa_bench.contracts.errors import TabqaError
from tabqa_bench.contracts.jsonl import strict_dumps
from tabqa_bench.contracts.suites import Sources
from tabqa_bench.contracts.tables import cell_text
from tabqa_bench.contracts.text import printable
from tabqa_bench.messages import say

if TYPE_CHECKING:
    from tabqa_bench.questions.question_set import QuestionSet

TABLES_SHOWN, ROWS_SHOWN, CHARACTERS_SHOWN = 2, 8, 300


@click.group()
def data() -> None:
    """Export questions, describe a suite, or check your own tables."""


@data.command(cls=Command)
@options.question_options
@options.perturb_option
@options.seed_option
@click.option("--out", type=options.PATH, metavar="FILE", help="Write here, and not to stdout.")
@click.option(
    "--squad",
    type=options.PATH,
    metavar="FILE",
    help="Also write the split's training examples here, in SQuAD's format.",
)
def export(out: Path | None, squad: Path | None, **values: Any) -> None:
    """Write the test questions as JSONL, with ids, tables and instructions.

    \b
    Examples:
      tabqa-bench data export > questions.jsonl
      tabqa-bench data export --profile paper --out questions.jsonl --squad train.json
    """
    from tabqa_bench.loading.registry import open_registry
    from tabqa_bench.questions.choosing_perturbations import perturbations_for
    from tabqa_bench.questions.export import exported_questions, squad_document
    from tabqa_bench.questions.opening import open_question_set
    from tabqa_bench.questions.training import Training

    for source in filter(
        None, (values[name] for name in ("data", "tables", "train_tables", "train_data"))
    ):
        if source.resolve() in {path.resolve() for path in (out, squad) if path}:
            raise click.UsageError(f"{source} is an input; write to another file.")
    with _opened(out) as lines, open_registry(values["plugins"]) as registry:
        selection = options.selection_of({**values, "needs_training": bool(squad)})
        questions = open_question_set(registry, selection)
        perturbations = perturbations_for(questions, values["perturbations"], values["seed"])
        for question in exported_questions(questions, perturbations, values["seed"]):
            lines.write(f"{strict_dumps(question)}\n")
        if squad:
            trained = questions.trains_on
            examples = Training(trained, trained.training_tasks, values["seed"]).examples()
            with _opened(squad) as file:
                file.write(strict_dumps(squad_document(examples)))


@data.command(cls=Command)
@options.question_options
def stats(**values: Any) -> None:
    """Describe a suite: its tables, the questions of each task, and the sizes of its parts.

    \b
    Example:
      tabqa-bench data stats --suite lay --profile paper
    """
    from tabqa_bench.loading.registry import open_registry
    from tabqa_bench.questions.describing import split_statistics
    from tabqa_bench.questions.opening import open_question_set
    from tabqa_bench.running.garbage import collecting_seldom

    with open_registry(values["plugins"]) as registry, collecting_seldom():
        questions = open_question_set(registry, options.selection_of(values))
        counts, statistics = _question_counts(questions), split_statistics(questions)
    corpus = questions.corpus
    parts = {"training": corpus.train, "development": corpus.dev, "test": corpus.test}
    rows = []
    for part, tables in parts.items():
        if sizes := [len(table.rows) for table in tables.values()]:
            words = fmean(len(str(table).split()) for table in tables.values())
            rows.append((part, f"{len(sizes):,}", f"{min(sizes)} to {max(sizes)}", f"{words:.0f}"))
    print_table(("part", "tables", "rows", "mean words"), rows, f"Suite {questions.suite_name}")
    if corpus.is_as_published is not None:
        click.echo("Only the part that is tested has been read. --dev reads the development part.")
    for fact in ("revision", "licence", "citation"):
        if text := getattr(questions.suite, fact):
            click.echo(printable(f"{fact.capitalize()}: {text}"))
    print_table(*counts)
    _print_statistics(questions, statistics)


@data.command(cls=Command)
@click.argument("file", type=options.PATH)
@options.reading_options
def check(file: Path, **values: Any) -> None:
    """Show how a file of your own tables is read, and the questions that it gives.

    \b
    Example:
      tabqa-bench data check diseases.xlsx --column diagnosis=Illness
    """
    from tabqa_bench.loading.registry import open_registry
    from tabqa_bench.questions.opening import load_corpora, refuse_unused_options, splits_of

    selection = options.selection_of({**values, "tables": file})
    with open_registry() as registry:
        ((suite, corpus),) = load_corpora(registry, selection).items()
    refuse_unused_options(selection, [corpus])
    for note in corpus.notes:
        click.echo(printable(note))
    for name, table in islice(corpus.test.items(), TABLES_SHOWN):
        rows = ([_shortened(cell_text(cell)) for cell in row] for row in table.rows[:ROWS_SHOWN])
        shown = f"{min(ROWS_SHOWN, len(table.rows))} of {len(table.rows):,} rows"
        click.echo()
        print_table(table.columns, rows, f"Table {name} ({shown})")
    if len(corpus.test) > TABLES_SHOWN:
        click.echo(f"... and {len(corpus.test) - TABLES_SHOWN:,} more tables.\n")
    print_table(*_question_counts(*splits_of(registry, selection, suite, corpus)))


def _print_statistics(questions: "QuestionSet", ours: dict[str, dict[str, float]]) -> None:
    from tabqa_leaderboards.paper import published

    columns, note, split = dict(ours), "", questions.split_name or ""
    is_papers = questions.suite_name == "biotabqa" and questions.selection.sources == Sources()
    if is_papers and split in published.SPLITS and not questions.selection.tasks:
        number, printed = published.printed_statistics(split)
        columns |= {f"{part} (paper)": figures for part, figures in printed.items()}
        note = published.STATISTICS_NOTE.format(number)
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    means = [name for name in names if not name.startswith("tasks")]
    rows = (
        [name, *(f"{figures.get(name, 0):,.0f}" for figures in columns.values())]
        for name in [*means, *sorted(names.keys() - means)]
    )
    subject = f"Split {split}" if split else "Parts"
    print_table(["", *columns], rows, f"{subject}: means, with lengths in words")
    if note:
        click.echo(note)


def _shortened(text: str) -> str:
    return text if len(text) <= CHARACTERS_SHOWN else f"{text[:CHARACTERS_SHOWN]}..."


def _question_counts(questions: "QuestionSet") -> tuple[list[str], list[list[object]], str]:
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for item in questions.items():
        counts[item.task] += 1
        examples.setdefault(item.task, _shortened(item.query.question))
    rows: list[list[object]] = [
        [task, questions.group(task), f"{counts[task]:,}", examples.get(task, "(skipped)")]
        for task in questions.tasks + questions.skipped_tasks
    ]
    limit = f", at most {questions.limit:,} a task" if questions.limit else ""
    part = "development" if questions.selection.dev else "test"
    title = f"{counts.total():,} {part} questions{limit}"
    return ["task", "group", "questions", "first question"], rows, title


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    """A file that appears only when it is whole, or else stdout."""
    import shutil
    import tempfile

    try:
        if path and path.exists() and not path.is_file():  # a pipe or a device, not to be replaced
            with path.open("w", encoding="utf-8") as stream:
                yield stream
            return
        beside = path and path.resolve().parent
        with tempfile.TemporaryDirectory(dir=beside, prefix=".tabqa-") as folder:
            draft = Path(folder, "draft")
            with draft.open("w+", encoding="utf-8", newline="\n") as file:
                yield file
                if path is None:
                    file.seek(0)
                    shutil.copyfileobj(file, sys.stdout)
                    sys.stdout.flush()
            if path:
                draft.replace(path.resolve())
                say(f"Wrote {path}")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TabqaError(f"Cannot write {path or 'the questions'}: {error.strerror}.") from error
