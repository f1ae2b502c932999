"""`tabqa-bench score`."""

from pathlib import Path
from typing import Any

import click

from tabqa_bench.cli import options
from tabqa_bench.cli.commands import Command, command_line
from tabqa_bench.cli.output import exit_on_errors, print_runs


@click.command(cls=Command)
@click.argument("file", type=options.PATH)
@click.option("--name", metavar="NAME", help="The model's name on leaderboards.")
@options.perturb_option
@options.seed_option
@options.question_options
@options.out_option
@options.format_option()
def score(file: Path, name: str | None, **values: Any) -> None:
    """Score predictions made elsewhere, as a run.

    FILE has a line {"id": ..., "prediction": ...} for each question of `data export`; give both
    commands the same options. It may also be a JSON list, CSV, a workbook or Parquet with those
    columns; --column prediction=NAME names another. A missing id is an error. If FILE is a run's
    folder, its predictions are scored again with the metrics that are installed now.

    \b
    Examples:
      tabqa-bench data export --split 2 > questions.jsonl
      tabqa-bench score predictions.jsonl --split 2 --name my_model
    """
    from tabqa_bench.loading.registry import open_registry
    from tabqa_bench.questions.choosing_perturbations import perturbations_for
    from tabqa_bench.questions.opening import open_question_set
    from tabqa_bench.results.external import score_again, score_file
    from tabqa_bench.results.reading import read_run
    from tabqa_bench.results.run_folder import check_writable

    out = values["out"]
    if file.is_dir():
        context = click.get_current_context()
        for option in context.command.params:
            applies = option.name in {"file", "plugins", "out", "output_format", "debug"}
            given = context.get_parameter_source(option.name or "")
            if given is click.core.ParameterSource.COMMANDLINE and not applies:
                raise click.UsageError(f"{option.opts[0]} does not apply to a stored run.")
    elif not name:
        raise click.UsageError("Give the model a name with --name.")
    with open_registry(values["plugins"]) as registry:
        if name:
            field = values["columns"].pop("prediction", "prediction")
            encoding = values["encoding"]
            if not (values["data"] or values["tables"] or values["train_tables"]):
                values["encoding"] = None  # it is meant for the predictions alone
            questions = open_question_set(registry, options.selection_of(values))
            check_writable(out)
            seed = values["seed"]
            perturbations = perturbations_for(questions, values["perturbations"], seed)
            run = score_file(
                file, name, questions, perturbations, seed, out, command_line(), field, encoding
            )
        else:
            stored = read_run(file)
            check_writable(out)
            run = score_again(stored, registry, out)
    print_runs([run], values["output_format"])
    exit_on_errors([run])
