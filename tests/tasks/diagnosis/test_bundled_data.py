"""The bundled tables, their builder, and the grouping of rows."""

import json
import re
import shutil
from functools import cache
from itertools import combinations, permutations
from statistics import mean

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tabqa_bench import Diagnosis, TabqaError, normalize
from tabqa_tasks.diagnosis import data_files
from tabqa_tasks.diagnosis.builder.__main__ import main as builder
from tabqa_tasks.diagnosis.builder.source import source_folder
from tabqa_tasks.diagnosis.bundled import PARTS, bundled_corpus
from tabqa_tasks.diagnosis.data_files import DATA, read_data
from tabqa_tasks.diagnosis.findings import ontology
from tabqa_tasks.user_files.grouping import group_by_shared_findings

SUITES = ["biotabqa", "lay", "negation", "long", "instruct"]


def all_tables(suite):
    corpus = bundled_corpus(suite)
    return [table for part in PARTS for table in getattr(corpus, part).values()]


@cache
def annotations():
    text = (source_folder() / "phenotype.hpoa").read_text(encoding="utf-8")
    return set(re.findall(r"^(ORPHA:\d+)\t([^\t]+)\t\t(HP:\d+)", text, re.M))


def test_the_builder_remakes_every_file_byte_for_byte(tmp_path):
    assert CliRunner().invoke(builder, [str(tmp_path)]).exit_code == 0
    made = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    written_by_us = {
        "NOTICE",
        "kinds.tsv",
        "traits.tsv",
        "twins.tsv",
        "left_out.tsv",
        ".gitattributes",
    }
    assert set(made) == {path.name for path in DATA.iterdir()} - written_by_us
    assert [name for name in made if made[name] != (DATA / name).read_bytes()] == []


def test_a_changed_or_missing_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(data_files, "DATA", shutil.copytree(DATA, tmp_path / "data"))
    path = tmp_path / "data" / "biotabqa.json"
    path.write_bytes(path.read_bytes().replace(b"Fever", b"Cough", 1))
    with pytest.raises(TabqaError, match="does not match its checksum"):
        bundled_corpus("biotabqa")
    path.unlink()
    with pytest.raises(TabqaError, match=r"Cannot read .*biotabqa\.json"):
        bundled_corpus("biotabqa")


@pytest.mark.parametrize("suite", ["biotabqa", "lay", "negation", "instruct"])
def test_every_cell_is_an_orphanet_annotation_of_the_right_kind(suite):
    terms = {term["label"]: term for term in ontology().values()}
    for table in read_data(f"{suite}.json").values():
        for disease, name, symptoms, signs in table["rows"]:
            assert {terms[label]["kind"] for label in symptoms} == {"symptom"}
            assert {terms[label]["kind"] for label in signs} == {"sign"}
            ids = {terms[label]["id"] for label in symptoms + signs}
            assert {(disease, name, term) for term in ids} <= annotations()
            assert len(set(table["around"]) - ids) <= (suite in ("negation", "instruct"))


@pytest.mark.parametrize("suite", SUITES)
def test_no_disease_is_in_two_parts(suite):
    corpus = bundled_corpus(suite)
    names = [
        {normalize(row.name) for table in getattr(corpus, part).values() for row in table.diagnoses}
        for part in PARTS
    ]
    assert all(names)
    assert all(first.isdisjoint(second) for first, second in combinations(names, 2))


@pytest.mark.parametrize("suite", SUITES)
def test_tables_are_distinct_and_their_names_cannot_be_confused(suite):
    tables = all_tables(suite)
    assert len({frozenset(table.rows) for table in tables}) == len(tables)
    for table in tables:
        assert len(table.rows) in ([50] if suite == "long" else range(4, 8))
        names = [normalize(row.name) for row in table.diagnoses]
        assert not any(first in second for first, second in permutations(names, 2))


@pytest.mark.parametrize("suite", ["biotabqa", "lay", "negation", "instruct"])
def test_the_rows_of_a_table_have_equal_numbers_of_findings(suite):
    for table in all_tables(suite):
        assert len({(len(row.symptoms), len(row.signs)) for row in table.diagnoses}) == 1


@pytest.mark.parametrize(
    "backbone", ["distilbert-base-uncased", "distilbert-base-cased-distilled-squad"]
)
def test_the_mean_length_is_the_papers(backbone):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(f"distilbert/{backbone}")
    texts = [str(table) for table in all_tables("biotabqa")]
    assert 400 <= len(texts) <= 550
    assert 250 <= mean(map(len, tokenizer.encode_batch(texts, add_special_tokens=False))) <= 320


def test_no_laboratory_or_imaging_finding_is_a_symptom_and_no_term_is_vague():
    kinds = {term["label"]: term["kind"] for term in ontology().values()}
    symptoms = json.dumps([label for label, kind in kinds.items() if kind == "symptom"])
    tested = r"emia\b|penia|cytosis|circulating|serum|level|EEG|EMG|MRI|CSF|antibod|fiber|atrophy"
    assert re.findall(tested, symptoms) == []
    assert re.findall("(?i)abnormal", json.dumps(list(kinds))) == []
    assert {kinds[label] for label in ("Fever", "Seizure", "Abdominal pain")} == {"symptom"}
    assert {
        kinds[label] for label in ("Gowers sign", "Anomic aphasia", "Pleural effusion", "Clonus")
    } == {"sign"}


@given(st.lists(st.lists(st.sampled_from("abcdefghijklmnop"), max_size=3), min_size=4, max_size=60))
def test_every_row_lands_in_one_group_of_four_to_seven(findings):
    rows = [Diagnosis(str(number), tuple(own), ()) for number, own in enumerate(findings)]
    groups = group_by_shared_findings(rows)
    assert sorted(row for group in groups for row in group) == sorted(rows)
    assert all(4 <= len(group) <= 7 for group in groups)


def test_rows_are_grouped_by_a_rare_finding_and_not_by_one_that_all_have():
    rows = [
        Diagnosis(str(n), ("fever",), (("rash", "Cough", "RASH", "cough")[n % 4],))
        for n in range(10)
    ]
    groups = group_by_shared_findings(rows)
    assert [[row.name for row in group] for group in groups] == [list("13579"), list("02468")]
    assert group_by_shared_findings(rows[:3]) == [rows[:3]]
    assert group_by_shared_findings([]) == []
