"""WikiTableQuestions."""

from pathlib import Path

from tabqa_bench import ITEM_SEPARATOR, AnswerKind, Corpus, Part, Question, Sources, printable
from tabqa_tasks.datasets.contents import PartContents
from tabqa_tasks.datasets.copies import Copy, Upstream
from tabqa_tasks.datasets.public_suite import PublicSuite
from tabqa_tasks.datasets.wtq_accuracy import unescape
from tabqa_tasks.datasets.wtq_files import question_lines, table_grid
from tabqa_tasks.wording import counted

# Only the tagged files have the canonical values that the official scoring needs.
TEST = "tagged/data/pristine-unseen-tables.tagged"
TAGGED_TRAIN_AND_DEV = "tagged/data/training.tagged"
TRAIN, DEV = "data/random-split-1-train.tsv", "data/random-split-1-dev.tsv"


class WikiTableQuestions(PublicSuite):
    """WikiTableQuestions: questions about Wikipedia tables."""

    name = "wtq"
    size = "4,344 test questions"
    revision = "1.0.2"
    licence = "CC BY-SA 4.0"
    citation = (
        "Pasupat and Liang, Compositional Semantic Parsing on Semi-Structured Tables, ACL 2015"
    )
    upstream = Upstream(
        "ppasupat/WikiTableQuestions",
        "7d455a5a707b96341ef72aff9428749d443d8aa9",
        questions={"train": TRAIN, "dev": DEV, "test": TEST},
        checksums={
            TRAIN: "9bb0956413ef9bf88056b31174e414916b9a7ce758b789e22748e21ed32c1fe1",
            DEV: "5e7466e7f4bcf0fa704b839c2bde464b2f33bdc095333b1aaa2bb44458dbf98b",
            TEST: "371953b2a9fac16036c9b25de5b5f7f02a15c1f01246f197854e9d73b826b15c",
            "train tables": "b0c957cd58b022df04d475d8f35f0527eebc0c77b54e0d933b94713a0a14a2b9",
            "dev tables": "ef3d3ea55fed7511f0b0ab20560c148f2067c949866e79dc169fb1eb02b26560",
            "test tables": "557fc6075f14c3f16d0995c0257b4123b800b56375e306cbb94e2040c6b70206",
        },
    )
    prompt = "Answer the question from the table. Separate several answers with |."
    metrics = ("wtq_accuracy",)
    average = "tasks"  # the same for one task, and stored runs that say so still rank with new ones

    def load(self, sources: Sources) -> Corpus:
        if not (sources.data and sources.data.suffix == ".tagged"):
            return super().load(sources)
        # The file takes the place of the test part, and of its checksum.
        path = sources.data.absolute()
        folder = path.parent.parent.parent
        test = path.relative_to(folder).as_posix()
        upstream = self.upstream._replace(
            questions={**self.upstream.questions, "test": test},
            checksums={**self.upstream.checksums, test: self.upstream.checksums[TEST]},
        )
        return self.corpus(Copy(upstream, folder, is_local=True), sources.parts)

    def read(self, copy: Copy, path: str, part: Part) -> PartContents:
        contents = PartContents()
        lines = list(question_lines(copy.text(path), copy.folder / path))
        for name, text in copy.texts((line["context"] for line in lines), f"{part} tables").items():
            contents.add_table(name, table_grid(text, copy.folder / name))
        canonical = _canonical_values(copy, contents) if part == "dev" else {}
        for line in lines:
            value = line["targetValue"]
            form = line.get("targetCanon") or canonical.get(line["id"], value)
            kind: AnswerKind = "list" if ITEM_SEPARATOR in value else "text"
            answers = tuple(dict.fromkeys((value, form)))
            question = Question(unescape(line["utterance"]), answers, id=line["id"], kind=kind)
            contents.ask(line["context"], question)
        size = f"{counted(len(lines), 'question')} about {counted(len(contents.tables), 'table')}"
        contents.notes.append(f"{printable(Path(path).name)}: {size}.")
        return contents


def _canonical_values(copy: Copy, contents: PartContents) -> dict[str, str]:
    path = copy.folder / TAGGED_TRAIN_AND_DEV
    if copy.is_local and not path.is_file():
        contents.notes.append(
            f"wtq: there is no {TAGGED_TRAIN_AND_DEV}, so development scores may be below the "
            'official ones: 12467 does not answer "12,467", nor 17 "17 years".'
        )
        return {}
    lines = question_lines(copy.text(TAGGED_TRAIN_AND_DEV), path)
    return {line["id"]: line["targetCanon"] for line in lines}
