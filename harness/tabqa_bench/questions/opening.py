"""From the user's selection to question sets. What cannot be asked is refused here."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import get_args

from tabqa_bench.contracts.errors import TabqaError, UsageError, blame, unknown_name
from tabqa_bench.contracts.suites import ALL, Average, Corpus, Sources
from tabqa_bench.contracts.tables import Table
from tabqa_bench.loading.registry import Registry
from tabqa_bench.messages import say
from tabqa_bench.questions.question_set import QuestionSet
from tabqa_bench.questions.selection import DEFAULT_SPLIT, Selection

USERS_QUESTIONS = "qa"
"""The suite that reads the file of `--train-data`, and the predictions for `score`."""
READING_OPTIONS = ("encoding", "columns", "separator", "finding_weights", "answers")


def open_question_sets(registry: Registry, selection: Selection) -> list[QuestionSet]:
    """One for each suite and split. Says how files were read, and which tasks are skipped."""
    question_sets = []
    for name, corpus in load_corpora(registry, selection).items():
        for note in corpus.notes:
            say(note)
        question_sets += (splits := splits_of(registry, selection, name, corpus))
        if skipped := {task: None for each in splits for task in each.skipped_tasks}:
            say(f"Skipping the tasks that these tables cannot fill: {', '.join(skipped)}.")
    uses_split = any(each.split_name or each.trains_on.split_name for each in question_sets)
    if set(selection.splits) != {DEFAULT_SPLIT} and not (uses_split or selection.other_suites):
        raise UsageError(f"The suite {selection.suites[0]!r} has one split; leave out --split.")
    corpora = [each.corpus for each in question_sets]
    if selection.train_data:
        corpora += (each.trains_on.corpus for each in question_sets)
    refuse_unused_options(selection, corpora)
    return question_sets


def refuse_unused_options(selection: Selection, corpora: Collection[Corpus]) -> None:
    """An option may be meant for any one of the files, so it is judged when all have been read."""
    if selection.other_suites:
        return
    for source in READING_OPTIONS:
        is_unused = all(source in corpus.unused_options for corpus in corpora)
        if is_unused and getattr(selection.sources, source):
            raise UsageError(f"{_option(source)} has no effect on these files. Leave it out.")


def _option(source: str) -> str:
    """A field of `Sources`, as the command line spells it."""
    return "--" + source.replace("_", "-").replace("columns", "column")


def open_question_set(registry: Registry, selection: Selection) -> QuestionSet:
    """For a command that writes or reads one set of questions."""
    for option, names in (("--suite", selection.suites), ("--split", selection.splits)):
        if len(set(names)) > 1:
            raise UsageError(f"Give one {option} here.")
    return open_question_sets(registry, selection)[0]


def load_corpora(registry: Registry, selection: Selection) -> dict[str, Corpus]:
    """By suite. Of several suites, a file goes to each that takes it."""
    takes = {name: registry.get("suite", name).takes for name in selection.suites}
    given = {each.name: getattr(selection.sources, each.name) for each in fields(Sources)}
    del given["parts"]
    taken_by_any = _taken_in_training(registry, selection)
    for name in (*selection.suites, *selection.other_suites):
        taken_by_any.update(registry.get("suite", name).takes)
    for source, value in given.items():
        if value and source not in taken_by_any:
            suites = " or ".join(map(repr, takes))
            raise UsageError(f"The suite {suites} does not take {_option(source)}.")
    corpora = {}
    for name, taken in takes.items():
        own = {source: value for source, value in given.items() if source in taken}
        if selection.train_data and not (own.get("data") or own.get("tables")):
            own = {source: own[source] for source in own if source not in READING_OPTIONS}
        corpus = _load(registry, name, Sources(**own, parts=selection.parts(name)))
        withheld = (source for source in READING_OPTIONS if source not in own)
        corpus = replace(corpus, unused_options=(*corpus.unused_options, *withheld))
        corpora[name] = _ranked_by(registry, selection.metric, corpus)
    return corpora


def _ranked_by(registry: Registry, metric: str | None, corpus: Corpus) -> Corpus:
    """The suite's own metric is still reported, beside the one that the user chose."""
    if metric is None or metric == corpus.metric:
        return corpus
    registry.get("metric", metric)  # refuses an unknown name before any work is done
    others = (name for name in (corpus.metric, *corpus.other_metrics) if name != metric)
    return replace(corpus, metric=metric, other_metrics=tuple(others))


def splits_of(
    registry: Registry, selection: Selection, name: str, corpus: Corpus
) -> list[QuestionSet]:
    """A suite's question sets, each with what it trains on."""
    trained_name, trained = _training_source(registry, selection, name, corpus)
    question_sets: dict[tuple[str | None, ...], QuestionSet] = {}
    for split in selection.splits:
        questions = _on_split(registry, selection, name, corpus, split)
        if trained is not corpus:
            questions.trains_on = _on_split(registry, selection, trained_name, trained, split)
        question_sets[questions.split_name, questions.trains_on.split_name] = questions
    for questions in question_sets.values():
        _check(questions)
    return list(question_sets.values())


def _training_source(
    registry: Registry, selection: Selection, name: str, corpus: Corpus
) -> tuple[str, Corpus]:
    """The suite to train on, and its corpus."""
    if selection.train_data:
        given = selection.sources
        # Beside --tables, --column is about that file, whose roles are not those of questions.
        columns = {} if given.tables else given.columns
        sources = replace(given, data=selection.train_data, columns=columns, parts=("train",))
        read = _load(registry, USERS_QUESTIONS, sources)
        for note in read.notes:
            say(note)
        written = {n: replace(task, train=task.questions) for n, task in read.written.items()}
        return USERS_QUESTIONS, replace(read, train=read.test, written=written)
    if selection.train_suite in (None, name):
        return name, corpus
    other, data = selection.train_suite or "", selection.sources.data
    # A file is the tested suite's own, but a folder may hold several data sets.
    has_it = data and data.is_dir() and "data" in _taken_in_training(registry, selection)
    trained = _load(registry, other, Sources(data if has_it else None, parts=("train",)))
    for note in trained.notes:
        say(note)
    return other, _without_copies(other, trained, corpus.dev if selection.dev else corpus.test)


def _taken_in_training(registry: Registry, selection: Selection) -> set[str]:
    """The fields of `Sources` that go to what is trained on, if that is not what is tested."""
    if selection.train_data:
        return set(READING_OPTIONS)
    takes = registry.get("suite", selection.train_suite).takes if selection.train_suite else ()
    return {"data"}.intersection(takes)


def _without_copies(name: str, trained: Corpus, tested: Mapping[str, Table]) -> Corpus:
    """Data sets that were made apart may share a table, such as one from Wikipedia."""
    taken = {table.content for table in tested.values()}
    kept = {id: table for id, table in trained.train.items() if table.content not in taken}
    if not trained.written or len(kept) == len(trained.train):
        return trained
    say(f"{name}: {len(trained.train) - len(kept):,} of its tables are tested, and not trained on.")
    written = {
        task: replace(listed, train=[each for each in listed.train if each[0] in kept])
        for task, listed in trained.written.items()
    }
    return replace(trained, train=kept, written=written)


def _load(registry: Registry, name: str, sources: Sources) -> Corpus:
    suite = registry.get("suite", name)
    with blame(f"Suite {name}"):
        corpus = suite.load(sources)
        if not isinstance(corpus, Corpus):
            raise TabqaError(f"load must return a Corpus, not {type(corpus).__name__}.")
        if corpus.average not in get_args(Average):
            raise unknown_name("average", corpus.average, get_args(Average))
        if both := corpus.tasks.keys() & corpus.written.keys():
            raise UsageError(f"{min(both)!r} names both a generated task and a written one.")
        if sum(map(bool, (corpus.split, corpus.splits, corpus.groups))) > 1:
            raise UsageError("a Corpus takes one of split, splits and groups.")
        if corpus.groups and (left := {*corpus.tasks, *corpus.written} - set(corpus.groups)):
            raise UsageError(f"its groups leave out the task {min(left)!r}.")
        if taken := {"iid", "cross", ALL}.intersection(corpus.groups.values()):
            raise UsageError(f"a group of its own cannot be called {min(taken)!r}.")
    return corpus


def _on_split(
    registry: Registry, selection: Selection, name: str, corpus: Corpus, split: str
) -> QuestionSet:
    """A plugin's split names generated tasks, so it applies only where such tasks are used."""
    if corpus.splits:
        if split not in corpus.splits:
            raise unknown_name(f"split of {name}", split, corpus.splits)
        return QuestionSet(registry, selection, name, corpus, split)
    lists_its_training = any(task.train for task in corpus.written.values())
    generates = not corpus.written or (corpus.train and not lists_its_training)
    if generates and not (corpus.split or corpus.groups):
        questions = QuestionSet(registry, selection, name, corpus, split)
        # The user did not choose the default, and it may ask nothing of a suite's own tables.
        if split != DEFAULT_SPLIT or corpus.written or not corpus.tasks or questions.split_fits():
            return questions
    return QuestionSet(registry, selection, name, corpus, None)


def _check(questions: QuestionSet) -> None:
    part = "development" if questions.selection.dev else "test"
    with blame(f"Suite {questions.suite_name}"):
        if not questions.tables:
            raise UsageError(f"it has no {part} tables.")
        # The suite's own training tables give the worked examples, whatever is trained on.
        source = questions.trains_on
        training = (*questions.corpus.train.values(), *source.corpus.train.values())
        trained = {table.content for table in training}
        for name, table in questions.tables.items():
            if trained and table.content in trained:
                raise UsageError(f"the table {name!r} is also a training table.")
        if source is not questions:
            source.suite.refuse_near_copies(source.corpus.train, questions.tables)
    if not questions.tasks:
        advice = "docs/data-sets.md says how a suite gives each part."
        if questions.selection.sources.tables:
            advice = (
                "docs/suites.md says what each suite needs of a table, and "
                "`tabqa-bench data check FILE` shows how a file is read."
            )
        raise UsageError(
            f"The suite {questions.suite_name!r} has no {part} questions for the tasks "
            f"{', '.join(questions.wanted_tasks)}. {advice}"
        )
