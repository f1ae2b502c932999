"""The four families that ask which rows fit a condition."""

from tabqa_bench import ITEM_SEPARATOR, Table
from tabqa_tasks.diagnosis.reason.conditions import draw_condition, narrow
from tabqa_tasks.diagnosis.reason.family import AS_A_LIST, BY_THE_TABLE, FamilyTask, Problem
from tabqa_tasks.diagnosis.reason.vocabulary import (
    FindingPicker,
    Vocabulary,
    broader_terms,
    positions,
)
from tabqa_tasks.diagnosis.reason.wording import described
from tabqa_tasks.diagnosis.sampling import shuffled

NO_DISEASE = "none of them"
SHARE_WITH_NO_DISEASE = 0.12


class ListTask(FamilyTask):
    """List every disease that fits a condition."""

    family = "list"
    kind = "list"
    prompt = f"{BY_THE_TABLE} Report every disease that fits. {AS_A_LIST}"
    wordings = (
        "My differential is every disease with {condition} Which diseases are on it?",
        "I want to review the diseases with {condition} Which are they?",
        "Our clinic takes referrals for diseases with {condition} Which diseases qualify?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        if not (condition := draw_condition(self.level.listing, picker)):
            return None
        names = picker.vocabulary.names_of(condition.rows(picker.vocabulary))
        return Problem({"condition": described(condition)}, ITEM_SEPARATOR.join(names))


class CountTask(FamilyTask):
    """Count the diseases that fit a condition."""

    family = "count"
    kind = "number"
    prompt = f"{BY_THE_TABLE} Count the diseases that fit. Answer with a number, in digits."
    wordings = (
        "My differential is every disease with {condition} How many diseases are on it?",
        "I want to review the diseases with {condition} How many are there?",
        "Our clinic takes referrals for diseases with {condition} How many diseases qualify?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        if not (condition := draw_condition(self.level.listing, picker)):
            return None
        count = condition.rows(picker.vocabulary).bit_count()
        return Problem({"condition": described(condition)}, str(count))


class OneOrNoneTask(FamilyTask):
    """Name the one disease that fits a condition, or say that none does."""

    family = "one"
    prompt = (
        f"{BY_THE_TABLE} At most one disease fits. "
        f'Answer with its name as the table has it, or with "{NO_DISEASE}".'
    )
    wordings = (
        "I am looking for a disease with {condition} Which one fits, if any?",
        "The referral letter describes a disease with {condition} Which is it, if any?",
        "My working diagnosis has to be a disease with {condition} Which one is left, if any?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        vocabulary, rng = picker.vocabulary, picker.rng
        if not (condition := draw_condition(self.level.one, picker)):
            return None
        # The other rows become near misses: each fails only by a forbidden finding.
        row = next(shuffled(positions(condition.rows(vocabulary)), rng))
        kept = 0 if rng.random() < SHARE_WITH_NO_DISEASE else 1 << row
        if not narrow(condition, kept, picker):
            return None
        answer = vocabulary.names[row] if kept else NO_DISEASE
        return Problem({"condition": described(condition)}, answer)


class BroaderTask(FamilyTask):
    """List every disease that fits a condition whose terms are broader than the table's."""

    family = "broader"
    kind = "list"
    prompt = (
        "A disease has a finding only if its row lists, as a symptom or as a sign, that term or "
        "one that the Human Phenotype Ontology classes under it. "
        f"Report every disease that fits. {AS_A_LIST}"
    )
    wordings = tuple(
        f"{wording} Count any specific form of a finding as that finding."
        for wording in ListTask.wordings
    )

    def vocabulary(self, table: Table) -> Vocabulary:
        return broader_terms(table)

    def draw(self, picker: FindingPicker) -> Problem | None:
        if not (condition := draw_condition(self.level.broader, picker)):
            return None
        names = picker.vocabulary.names_of(condition.rows(picker.vocabulary))
        return Problem({"condition": described(condition)}, ITEM_SEPARATOR.join(names))
