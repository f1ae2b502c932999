"""`tabqa-bench cache`."""

from collections import defaultdict

import click

from tabqa_bench.cli.commands import Command
from tabqa_bench.cli.output import print_table, size_text
from tabqa_bench.contracts.errors import TabqaError, unknown_name


@click.command(cls=Command)
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Only this model's work.")
def cache(action: str, models: tuple[str, ...]) -> None:
    """Show or clear checkpoints, and cached questions, answers and replies.

    TABQA_CACHE moves the cache. Clearing deletes neither results nor downloaded models and data.

    \b
    Examples:
      tabqa-bench cache
      tabqa-bench cache clear --model stm
      tabqa-bench cache clear
    """
    from tabqa_bench.cache.generated import questions_store
    from tabqa_bench.cache.model_folders import ModelFolder, cache_root, model_folders

    root = cache_root()
    by_model: defaultdict[str, list[ModelFolder]] = defaultdict(list)
    for folder in model_folders(root):
        by_model[folder.model].append(folder)
    for name in models:
        if name not in by_model:
            raise unknown_name("cached model", name, by_model)
    chosen = {name: by_model[name] for name in sorted(models or by_model)}
    sizes = {folder: folder.size() for folders in chosen.values() for folder in folders}
    questions = questions_store(root)
    shared = 0 if models or not questions.path.exists() else questions.path.stat().st_size
    if action == "clear":
        if shared:
            questions.clear()
        cleared = [folder for folder in sizes if folder.clear()]
        click.echo(f"Freed {size_text(shared + sum(map(sizes.__getitem__, cleared)))} in {root}")
        if busy := sorted({folder.model for folder in sizes if folder not in cleared}):
            raise TabqaError(f"A run is using {', '.join(busy)}, so that was kept.")
        return
    rows = []
    for name, folders in chosen.items():
        entries = [entry for folder in folders for entry in folder.entries()]
        checkpoints = sum(entry.train_seconds() is not None for entry in entries)
        answers = sum(entry.answers.count() for entry in entries)
        replies = sum(entry.replies.count() for entry in entries)
        size = size_text(sum(map(sizes.__getitem__, folders)))
        rows.append((name, checkpoints, f"{answers:,}", f"{replies:,}", size))
    if rows:
        print_table(("model", "checkpoints", "answers", "replies", "size"), rows)
    click.echo(f"{size_text(shared + sum(sizes.values()))} in {root}")
