"""Sharing out the layperson phrases among the parts."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import cycle

from tabqa_tasks.diagnosis.builder.source import OntologyTerm
from tabqa_tasks.diagnosis.builder.vocabulary import LONGEST_LABEL, UNFIT, Usable, read_labels
from tabqa_tasks.diagnosis.findings import runs, words
from tabqa_tasks.diagnosis.lay import echoes, stems

Phrases = dict[str, dict[Usable, list[str]]]
"""By part, then by term."""

# Held-out phrases are used once each, and so the test part needs the most.
TURNS = ("test", "train", "test", "dev")


def share_phrases(terms: Mapping[str, Usable], entries: Mapping[str, OntologyTerm]) -> Phrases:
    """Deal the phrases to the parts in turn, so that no part's phrase echoes another part's."""
    meanings = defaultdict(set)
    for term_id, entry in entries.items():
        for text in (entry.label, *entry.synonyms):
            meanings[frozenset(words(text))].add(term_id)
    in_labels = {run for term in terms.values() for run in runs(words(term.label), range(1, 8))}

    left_out = {line["phrase"] for line in read_labels("left_out.tsv")}

    def fit(phrase: str, term: Usable) -> bool:
        return (
            phrase not in left_out
            and len(phrase) <= LONGEST_LABEL
            and not UNFIT.search(phrase)
            and not echoes(phrase, term.label)
            and shared_words(phrase, term) <= 1
            and words(phrase) not in in_labels
            and meanings[frozenset(words(phrase))] == {term.id}
        )

    phrases: Phrases = {part: {} for part in TURNS}
    dealt: dict[str, list[tuple[frozenset[str], str]]] = defaultdict(list)
    turns = {kind: cycle(TURNS) for kind in ("symptom", "sign")}

    def next_part(term: Usable) -> str:
        """A second phrase would be of no use to a part that asks about the term only once."""
        free = [part for part in TURNS if term not in phrases[part]]
        return next(turns[term.kind]) if len(free) == len(TURNS) else [*free, "train"][0]

    for term in terms.values():
        for phrase in entries[term.id].layperson:
            if fit(phrase, term):
                own = stems(phrase)
                bound = {
                    part
                    for stem in own
                    for other, part in dealt[stem]
                    if own <= other or other <= own
                }
                if len(bound) < 2:
                    part = bound.pop() if bound else next_part(term)
                    phrases[part].setdefault(term, []).append(phrase)
                    for stem in own:
                        dealt[stem].append((own, part))
    return {
        part: {
            term: [text for text in texts if not shared_words(text, term)] or texts
            for term, texts in by_term.items()
        }
        for part, by_term in phrases.items()
    }


def shared_words(phrase: str, term: Usable) -> int:
    """How many of a phrase's words string matching would find in the label."""
    return len(stems(phrase) & stems(term.label))
