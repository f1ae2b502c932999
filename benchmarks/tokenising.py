"""Split 1's training examples as labelled token ids, against tokenising each full input."""

import numpy as np

from inputs import examples
from sidebyside import side_by_side
from tabqa_plugins.span import InMtm
from tabqa_plugins.span.network import MAX_TOKENS
from tabqa_plugins.span.recipe import RECIPES
from tabqa_plugins.span.training import label_examples
from tabqa_plugins.span.windows import Windower
from tabqa_plugins.weights import Weights

BATCH = 1000  # the default of datasets.map


def main() -> None:
    tokenizer = Weights(RECIPES["paper"].backbone).tokenizer()
    data, model = examples(155_158, "train"), InMtm()

    def ours() -> object:
        prompts = [model.prompt(example.query) for example in data]
        return label_examples(Windower(tokenizer, MAX_TOKENS), prompts, [e.answers for e in data])

    def peer() -> object:
        features = []
        for start in range(0, len(data), BATCH):
            some = data[start : start + BATCH]
            contexts = [
                f"Context: {e.query.table}, Instruction: {e.query.instruction}" for e in some
            ]
            encoded = tokenizer([f"Question: {e.query.question}," for e in some], contexts)
            for at, (example, context) in enumerate(zip(some, contexts, strict=True)):
                first = context.index(example.answers[0])
                span = (first, first + len(example.answers[0]) - 1)
                label = [encoded.char_to_token(at, char, sequence_index=1) for char in span]
                features.append((np.array(encoded["input_ids"][at], np.int32), label))
        return features

    side_by_side(
        f"Building {len(data):,} training examples",
        ours,
        peer,
        peer_name="each in full",
        target=5,
        amount=len(data),
        unit="examples",
        rounds=2,
    )


if __name__ == "__main__":
    main()
