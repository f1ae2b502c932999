"""The templates, on the bundled tables and on tables such as users bring."""

import hashlib
from collections import Counter
from itertools import islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import Diagnosis, Sources, Table
from tabqa_tasks.diagnosis import plugin
from tabqa_tasks.diagnosis.bundled import PARTS, bundled_corpus
from tabqa_tasks.diagnosis.sampling import shuffled, take_turns
from tabqa_tasks.diagnosis.speech import natural_case

TASKS = plugin.tabqa_tasks()


def table_of(**rows):
    """Each row as "symptom, symptom | sign, sign"."""

    def cells(text):
        return (tuple(filter(None, part.split(", "))) for part in text.partition(" | ")[::2])

    return Table.of_diagnoses(
        Diagnosis(name.replace("_", " "), *cells(text)) for name, text in rows.items()
    )


def asked(task, table):
    return {q.text: q.answers[0] for q in TASKS[task].questions(table, Random(0))}


def single_symptoms(table):
    return {text[len("What is causing my ") : -1] for text in asked("21", table)}


@pytest.mark.parametrize(
    ("suite", "fingerprint"),
    [
        ("biotabqa", "09d7e4283c3589aa"),
        ("lay", "9ed1240ec8c52965"),
        ("negation", "cdf3f96aef66b74a"),
        ("instruct", "2e09d4a06effa1ab"),
        ("long", "e9aa77322048f2a6"),
    ],
)
def test_the_questions_never_move(suite, fingerprint):
    corpus, digest, rng = plugin.tabqa_suites()[suite].load(Sources()), hashlib.sha256(), Random(0)
    for part in PARTS:
        for name, table in getattr(corpus, part).items():
            digest.update(f"{name}{table}".encode())
        for task in corpus.tasks.values():
            for table in islice(getattr(corpus, part).values(), 5):
                for made in islice(task.questions(table, rng), 30):
                    for question in getattr(made, "questions", [made]):
                        digest.update(
                            f"{question.text}{question.prompt}{question.answers}".encode()
                        )
    assert digest.hexdigest()[:16] == fingerprint


def test_the_training_tables_fill_the_papers_counts_with_distinct_questions():
    tables = bundled_corpus("biotabqa").train.values()

    def in_table(task, table):
        return ((table.digest, question.text) for question in task.questions(table, Random(0)))

    for task in TASKS.values():
        questions = take_turns(in_table(task, table) for table in tables)
        assert len(set(islice(questions, task.train_size))) == task.train_size
    assert sum(TASKS[name].train_size for name in plugin.tabqa_splits()["1"].train) == 155_158


def test_each_split_holds_out_five_of_the_22_tasks():
    for split in plugin.tabqa_splits().values():
        assert len(split.cross) == 5
        assert sorted(split.train + split.cross, key=int) == [str(n) for n in range(1, 23)]


def test_a_question_says_how_many_findings_it_names_and_whether_one_is_negated():
    table = table_of(A="a, b, c | x, y", B="d")
    facts = {
        name: {
            (q.metadata["findings"], q.metadata["negated"])
            for q in TASKS[name].questions(table, Random(0))
        }
        for name in ("1", "4", "5", "9", "22")
    }
    assert facts == {
        "1": {(1, False)},
        "4": {(2, False)},
        "5": {(3, True)},
        "9": {(3, False)},
        "22": {(4, True)},
    }
    assert TASKS["9"].prompt == (
        "If symptom A and symptom B are in symptom list, and sign A is in sign list, "
        "report corresponding disease."
    )


@pytest.mark.parametrize(
    ("rows", "unique"),
    [
        ({"A": "Fever, rash", "B": "fever, cough"}, {"rash", "cough"}),
        ({"A": "pain", "B": "wrist pain", "C": "painless lump"}, {"wrist pain", "painless lump"}),
        ({"A": "headache", "B": "migraine"}, {"migraine"}),
        ({"A": "hearing impairment", "B": "itch | sensorineural hearing impairment"}, {"itch"}),
        ({"A": "fever", "Dengue_fever": "rash"}, {"rash"}),
        ({"A": "fever and chills", "B": "chills, fever"}, set()),
        ({"A": "itch, Itch,  ", "B": "{a} %s"}, {"itch", "{a} %s"}),
    ],
)
def test_a_finding_that_another_row_has_in_any_form_does_not_pick_a_row(rows, unique):
    assert single_symptoms(table_of(**rows)) == unique


def test_a_negated_symptom_is_unrelated_to_all_that_the_answer_has():
    table = table_of(A="headache, wrist pain", B="migraine", C="pain", D="cough")
    assert set(asked("5", table)) == {
        "I have headache and wrist pain but not cough, what is my potential diagnosis?",
        "I have wrist pain and headache but not cough, what is my potential diagnosis?",
    }


@pytest.mark.parametrize(
    ("label", "spoken"),
    [
        ("Short stature", "short stature"),
        ("Chest Pain", "chest pain"),
        ("Raynaud phenomenon", "Raynaud phenomenon"),
        ("Wolff-Parkinson-White syndrome", "Wolff-Parkinson-White syndrome"),
        ("Low levels of vitamin D", "low levels of vitamin D"),
        ("EEG with burst suppression", "EEG with burst suppression"),
        ("Hashimoto's thyroiditis", "Hashimoto's thyroiditis"),
        ("Down syndrome", "Down syndrome"),
        ("Bell-shaped thorax", "bell-shaped thorax"),
        ("Zzyzx sign", "Zzyzx sign"),
    ],
)
def test_a_finding_is_said_in_natural_case(label, spoken):
    assert natural_case(label) == spoken


@pytest.mark.parametrize(
    ("task", "other_task", "findings"),
    [
        ("4", "9", "Fever, Cough | Esophageal atresia, Agenesis of corpus callosum"),
        ("3", "8", "Poor suck, Fever"),
        ("10", "3", "Menorrhagia, Fever"),
        ("16", "3", "Short stature, Fever"),
    ],
)
def test_a_finding_is_named_only_where_the_speaker_could_have_it(task, other_task, findings):
    table = table_of(A=findings, B="itch")
    assert asked(task, table) == {} and asked(other_task, table)


@pytest.mark.parametrize(
    "findings",
    [
        "Recurrent skin infections, Recurrent infections",
        "Clumsiness, Incoordination",
        "Tall stature, Short stature",
        "Menorrhagia, Priapism",
    ],
)
def test_no_question_names_near_twins_or_opposites(findings):
    assert asked("8", table_of(A=findings, B="itch")) == {}


def test_a_symptom_that_orphanet_gives_the_disease_is_not_denied():
    rows = {"Williams_syndrome": "a, b", "Other": "c, d", "Third": "Short stature"}
    denying = {answer for text, answer in asked("5", table_of(**rows)).items() if "stature" in text}
    assert denying == {"Other"}


@pytest.mark.parametrize(
    ("task", "table"),
    [
        ("2", table_of(A="a, b", B="c, d")),
        ("6", table_of(A="a, b", B="c, d")),
        ("3", table_of(A="a, b", B="b, a")),
        ("1", table_of(A="a")),
        ("1", Table(("Year", "Winner"), (("2001", "a"), ("2002", "b")))),
    ],
)
def test_a_table_that_cannot_fill_a_task_gets_no_question(task, table):
    assert asked(task, table) == {}


def test_rows_take_turns_and_new_sets_of_findings_come_before_new_orders():
    table = table_of(A="f1, f2, f3", B="f4, f5, f6", C="f7, f8, f9")
    questions = list(TASKS["3"].questions(table, Random(0)))
    assert len({question.text for question in questions}) == len(questions) == 18
    assert len({question.answers for question in questions[:3]}) == 3
    assert len({frozenset(q.text.replace(",", "").split()) for q in questions[:9]}) == 9
    firsts = Counter(next(TASKS["3"].questions(table, Random(n))).answers for n in range(900))
    assert min(firsts.values()) > 250


def test_the_one_telling_symptom_is_found_among_hundreds():
    shared = ", ".join(f"symptom {number}" for number in range(200))
    table = table_of(**{f"D{number}": f"{shared}, mark {number}" for number in range(60)})
    for task in ("1", "6", "22"):
        questions = list(islice(TASKS[task].questions(table, Random(0)), 60))
        assert len({question.answers for question in questions}) == 60


def test_of_two_large_rows_that_differ_in_one_symptom_only_a_negation_picks_the_smaller():
    shared = ", ".join(f"symptom {number}" for number in range(12))
    table = table_of(Small=shared, Large=f"{shared}, mark", Other="cough")
    assert set(asked("6", table).values()) == {"Large"}
    assert set(asked("22", table).values()) == {"Small", "Large"}


@given(
    st.lists(st.sets(st.sampled_from(["f1", "f2", "f3", "f4", "f5"])), min_size=2, max_size=5),
    st.sampled_from(["1", "3", "5", "6", "22"]),
)
def test_exactly_one_row_fits_each_question_about_any_table(rows, task):
    table = table_of(**{f"D{number}": ", ".join(sorted(row)) for number, row in enumerate(rows)})
    for text, answer in asked(task, table).items():
        affirmed, _, negated = text.replace(",", "").partition(" but ")
        wanted, unwanted = ({w for w in t.split() if w[-1].isdigit()} for t in (affirmed, negated))
        fitting = [f"D{n}" for n, row in enumerate(rows) if wanted <= row and not unwanted & row]
        assert fitting == [answer]


@given(st.lists(st.integers()), st.integers())
def test_a_shuffle_yields_every_item_once(items, seed):
    assert sorted(shuffled(items, Random(seed))) == sorted(items)
