"""Changes to a query that keep its answer."""

from tabqa_bench import Perturbation, hookimpl
from tabqa_plugins.perturbations import instructions, tables, typos
from tabqa_plugins.perturbations.formats import format_perturbations

_GROUPS: dict[str, tuple[str, ...]] = {
    "paper": ("mismatched", "repeat", "random_string", "random_words"),
    "layout": ("shuffle_rows", "shuffle_columns", "transpose", "add_empty_rows"),
}


@hookimpl
def tabqa_perturbations() -> dict[str, Perturbation]:
    functions = (
        instructions.mismatched,
        instructions.repeat,
        instructions.random_string,
        instructions.random_words,
        instructions.no_instruction,
        instructions.mismatched_prompt,
        instructions.mismatched_example,
        instructions.no_prompt,
        instructions.no_example,
        instructions.paraphrase,
        tables.shuffle_rows,
        tables.shuffle_findings,
        tables.swap_columns,
        tables.shuffle_columns,
        tables.transpose,
        tables.add_empty_rows,
        typos.typos,
    )
    formats = format_perturbations()
    found: dict[str, Perturbation] = {
        function.__name__: function for function in functions
    } | formats
    for group, names in (_GROUPS | {"formats": tuple(formats)}).items():
        for name in names:
            found[name].group = group  # type: ignore[attr-defined]
    return found
