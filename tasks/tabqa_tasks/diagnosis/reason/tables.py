"""Drawing the tables of each level from the bundled rows."""

from collections import defaultdict
from itertools import islice
from random import Random

from tabqa_bench import Diagnosis, Table
from tabqa_tasks.diagnosis.data_files import read_data
from tabqa_tasks.diagnosis.reason.levels import LEVELS
from tabqa_tasks.diagnosis.sampling import shuffled

TABLES_OF_A_LEVEL = {"train": 20, "dev": 20, "test": 40}


def drawn_tables() -> dict[str, dict[str, Table]]:
    """By part, the tables of every level. Each is a random draw of that part's rows."""
    rows = defaultdict(list)
    for part, disease, symptoms, signs in read_data("reason.json").values():
        rows[part].append(Diagnosis(disease, tuple(symptoms), tuple(signs)))
    tables: dict[str, dict[str, Table]] = defaultdict(dict)
    for part, count in TABLES_OF_A_LEVEL.items():
        for level in LEVELS:
            for number in range(1, count + 1):
                name = f"{part}-{level.rows}-{number:02}"
                mixed = shuffled(rows[part], Random(f"reason {name}"))
                tables[part][name] = Table.of_diagnoses(islice(mixed, level.rows))
    return tables
