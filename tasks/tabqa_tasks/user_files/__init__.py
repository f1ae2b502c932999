"""Readers for users' own tables and questions. They refuse whatever is ambiguous."""

from tabqa_bench import Corpus, Sources, UsageError

__all__ = ["with_user_tables"]


def with_user_tables(corpus: Corpus, sources: Sources) -> Corpus:
    """Test on `--tables` in place of the corpus's own, and train on `--train-tables` as well."""
    if sources.tables or sources.train_tables:
        from tabqa_tasks.user_files.user_corpus import merged_corpus

        return merged_corpus(corpus, sources)
    if sources.columns or sources.encoding or sources.separator:
        raise UsageError("--column, --encoding and --separator describe a file: give --tables too.")
    return corpus
