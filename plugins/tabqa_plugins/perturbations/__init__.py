"""Changes to a query that keep its answer."""

from tabqa_bench import Perturbation, hookimpl
from tabqa_plugins.perturbations import instructions, tables, typos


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
        typos.typos,
    )
    return {function.__name__: function for function in functions}
