"""The four families that ask which rows fit a condition."""

from dataclasses import replace

from tabqa_bench import ITEM_SEPARATOR, Table
from tabqa_tasks.diagnosis.reason.conditions import Condition, draw_criteria, forbid_all_but
from tabqa_tasks.diagnosis.reason.family import (
    AS_A_LIST,
    BY_THE_TABLE,
    GIVE_A_LIST,
    ONLY_AS_LISTED,
    FamilyTask,
    Problem,
)
from tabqa_tasks.diagnosis.reason.levels import ConditionShape, Quota
from tabqa_tasks.diagnosis.reason.vocabulary import (
    FindingPicker,
    Vocabulary,
    broader_terms,
    positions,
)
from tabqa_tasks.diagnosis.reason.wording import described
from tabqa_tasks.diagnosis.sampling import shuffled

NO_DISEASE = "none of them"
SHARE_WITH_NO_DISEASE = 0.07
"""Of the draws. More of these than of the others give a question, so its share ends higher."""
LEFT_TO_CHECK = 15
"""In `one`, the least number of rows that fail only by their number of mimics."""
NARROW_BAND = 6
"""In `one`, how many numbers of mimics qualify."""


class ListTask(FamilyTask):
    """List every disease that fits a condition."""

    family = "list"
    kind = "list"
    prompt = f"{BY_THE_TABLE} Report every disease that fits. {AS_A_LIST}"
    paraphrase = f"{ONLY_AS_LISTED} Find all the diseases that qualify. {GIVE_A_LIST}"
    wordings: tuple[str, ...] = (
        "My differential is every disease with {condition} What is on my differential?",
        "I want to review the diseases with {condition} Which diseases should I review?",
        "Our clinic takes referrals for diseases with {condition} Which diseases qualify?",
    )

    def shape(self) -> ConditionShape:
        return self.level.listing

    def draw(self, picker: FindingPicker) -> Problem | None:
        if not (condition := _for_several(self.shape(), picker)):
            return None
        names = picker.vocabulary.names_of(condition.rows(picker.vocabulary))
        return Problem({"condition": described(condition)}, ITEM_SEPARATOR.join(names))


class CountTask(FamilyTask):
    """Count the diseases that fit a condition."""

    family = "count"
    kind = "number"
    prompt = f"{BY_THE_TABLE} Count the diseases that fit. Answer with a number, in digits."
    paraphrase = f"{ONLY_AS_LISTED} Say how many diseases qualify, using digits."
    wordings = (
        "My differential is every disease with {condition} How long is my differential?",
        "I want to review the diseases with {condition} How many diseases should I review?",
        "Our clinic takes referrals for diseases with {condition} How many diseases qualify?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        if not (condition := _for_several(self.level.listing, picker)):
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
    paraphrase = (
        f"{ONLY_AS_LISTED} No more than one disease qualifies. "
        f'Copy its name from the table, or write "{NO_DISEASE}" if there is none.'
    )
    wordings = (
        "I am looking for a disease with {condition} Which disease fits, if any?",
        "The referral letter describes a disease with {condition} Which disease is meant, if any?",
        "My working diagnosis has to be a disease with {condition} Which diagnosis is it, if any?",
    )

    def draw(self, picker: FindingPicker) -> Problem | None:
        vocabulary, rng, shape = picker.vocabulary, picker.rng, self.level.one
        if not (condition := draw_criteria(shape, picker)):
            return None
        rows = positions(condition.rows(vocabulary))
        row = next(shuffled(rows, rng))
        if shape.asks_for_mimics:
            least = vocabulary.mimic_counts[row] - next(shuffled(range(NARROW_BAND), rng))
            condition.mimics = range(max(least, 0), least + NARROW_BAND)
        # The other rows become near misses: each fails only by a forbidden finding.
        kept = 0 if rng.random() < SHARE_WITH_NO_DISEASE else 1 << row
        if not forbid_all_but(kept, condition, picker):
            return None
        if not condition.forbidden:
            return None
        if shape.asks_for_mimics and not _needs_a_search(condition, kept, vocabulary):
            return None
        answer = vocabulary.names[row] if kept else NO_DISEASE
        return Problem({"condition": described(condition)}, answer)


class BroaderTask(ListTask):
    """List every disease that fits a condition whose terms are broader than the table's."""

    family = "broader"
    prompt = (
        "A disease has a finding only if its row lists, as a symptom or as a sign, that term or "
        "one that the Human Phenotype Ontology classes under it. Each finding named counts at "
        "most once for a disease, but one term in a row may count as several of them. "
        f"Report every disease that fits. {AS_A_LIST}"
    )
    paraphrase = (
        "Count a finding for a disease only when the symptoms or signs in its row include that "
        "term, or a term below it in the Human Phenotype Ontology. Never count a finding twice "
        "for one disease, though a single term may stand for more than one finding. "
        f"Find all the diseases that qualify. {GIVE_A_LIST}"
    )
    wordings = tuple(
        f"{wording} Count any specific form of a finding as that finding."
        for wording in ListTask.wordings
    )

    def vocabulary(self, table: Table) -> Vocabulary:
        return broader_terms(table)

    def shape(self) -> ConditionShape:
        return self.level.broader


def _for_several(shape: ConditionShape, picker: FindingPicker) -> Condition | None:
    condition = draw_criteria(shape, picker)
    if condition and shape.asks_for_mimics:
        vocabulary = picker.vocabulary
        counts = sorted(
            vocabulary.mimic_counts[row] for row in positions(condition.rows(vocabulary))
        )
        # From the second fifth to the fourth, so that rows lie close on both sides of both ends.
        fifth = len(counts) // 5
        least = next(shuffled(counts[fifth : 2 * fifth], picker.rng))
        most = next(shuffled(counts[3 * fifth : 4 * fifth], picker.rng))
        condition.mimics = range(least, most + 1)
    return condition


def _needs_a_search(condition: Condition, kept: int, vocabulary: Vocabulary) -> bool:
    """Whether many rows meet the criteria, and the one that fits is not the first guess."""
    meeting = replace(condition, mimics=None).rows(vocabulary)
    if (meeting & ~kept).bit_count() < LEFT_TO_CHECK:
        return False
    # Counting only the major findings, or only the minor ones, must leave several rows.
    for major, minor in condition.quotas:
        for half in (Quota(major, 0), Quota(0, minor)):
            if replace(condition, quotas=(half,)).rows(vocabulary).bit_count() < 3:
                return False

    def commonness(row: int) -> int:
        return sum(vocabulary.holders[label].bit_count() for label in vocabulary.findings[row])

    return kept != 1 << max(positions(meeting), key=commonness)
