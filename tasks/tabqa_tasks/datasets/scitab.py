"""SciTab."""

from collections import defaultdict
from typing import Literal, get_args

from msgspec import Struct

from tabqa_bench import Part, Question
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.datasets.public_suite import PublicSuite

CLAIMS = "dataset/sci_tab.json"
Label = Literal["supports", "refutes", "not enough info"]


class _Claim(Struct):
    id: str
    claim: str
    label: Label
    table_id: str
    table_caption: str
    table_column_names: list[str]
    table_content_values: list[list[str]]


class SciTab(PublicSuite):
    """SciTab: claims about the tables of research papers."""

    name = "scitab"
    size = "1,224 test claims"
    revision = "1"
    licence = "MIT"
    citation = (
        "Lu et al., SCITAB: A Challenging Benchmark for Compositional Reasoning and Claim "
        "Verification on Scientific Tables, EMNLP 2023"
    )
    upstream = Upstream(
        "XinyuanLu00/SciTab",
        "217cfbd71ebf39ba26a0938f0d87a9fce560e0fe",
        questions={"test": CLAIMS},
        checksums={CLAIMS: "883843572567e6e2457870c349be83dfc2392fe4d13d89317d06ccf908d21573"},
    )
    prompt = (
        "Does the table support the claim, refute it, or lack the information to decide? "
        "Answer supports, refutes or not enough info."
    )
    metrics = ("scitab_macro_f1",)

    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        contents, labels = PartContents(), get_args(Label)
        # A few ids stand for more than one table. The second is named ID-2, and so on.
        versions: defaultdict[str, list[object]] = defaultdict(list)
        for each in copy.json(path, list[_Claim]):
            table = [each.table_column_names, *each.table_content_values], each.table_caption
            if table not in (known := versions[each.table_id]):
                known.append(table)
            number = known.index(table) + 1
            name = each.table_id if number == 1 else f"{each.table_id}-{number}"
            if name not in contents.tables:
                contents.add_table(name, *table)
            question = Question(each.claim, (each.label,), id=each.id, kind="label", labels=labels)
            contents.ask(name, question)
        return contents
