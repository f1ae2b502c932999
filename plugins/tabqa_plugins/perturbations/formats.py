"""Perturbations that write the same table in another format."""

from dataclasses import replace

from tabqa_bench import Perturbation, PerturbationContext, Query, TableFormat

_NAMES: dict[TableFormat, str] = {
    "markdown": "Markdown",
    "csv": "CSV",
    "json": "a JSON list of rows",
    "html": "HTML",
    "latex": "LaTeX",
    "dataframe": "a pandas DataFrame literal",
    "paper": "the BioTabQA paper's sentences",
}


def format_perturbations() -> dict[str, Perturbation]:
    return {f"as_{table_format}": _written_as(table_format) for table_format in _NAMES}


def _written_as(table_format: TableFormat) -> Perturbation:
    def perturb(query: Query, context: PerturbationContext) -> Query:
        return replace(query, table_format=table_format)

    perturb.__doc__ = f"The table as {_NAMES[table_format]}."
    return perturb
