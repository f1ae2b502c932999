"""The `tfidf` model: a learned ranker over word and character n-gram matches."""

from collections.abc import Iterator, Mapping, Sequence

from tabqa_bench import Context, Example, Model, Query, hookimpl
from tabqa_plugins.rows.row_picker import RowPicker, best_row


class Tfidf(RowPicker):
    """Rank rows by TF-IDF word and character n-grams, with weights learned by scikit-learn."""

    precision = "fp64"

    def revision(self) -> str:
        from importlib.metadata import version

        return f"scikit-learn {version('scikit-learn')}"

    def fit(self, examples: Sequence[Example], context: Context) -> None:
        from tabqa_plugins.rows.tfidf.ranker import fit_ranker

        fit_ranker(examples, context.progress).save(context.checkpoint)

    def load(self, context: Context) -> None:
        from tabqa_plugins.rows.tfidf.ranker import Ranker

        self.ranker = Ranker.load(context.checkpoint)

    def predict(self, queries: Sequence[Query]) -> Iterator[str | None]:
        for query, scores in zip(queries, self.ranker.scores(queries), strict=True):
            yield best_row(query.table, scores)


@hookimpl
def tabqa_models() -> Mapping[str, type[Model]]:
    return {"tfidf": Tfidf}
