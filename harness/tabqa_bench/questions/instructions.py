"""The instructions of one task: each of its prompts, with a worked example."""

import re
from functools import cached_property
from itertools import islice

from tabqa_bench.contracts.instructions import Instruction
from tabqa_bench.contracts.questions import Question
from tabqa_bench.contracts.text import texts_of
from tabqa_bench.questions.drawing import Tables, TaskQuestions

# A task may give every question a prompt of its own, and then no search would find an example.
MOST_EXAMPLES_SEARCHED = 200


class TaskInstructions:
    """Worked examples come from `tables`, which are the suite's training tables."""

    def __init__(self, questions: TaskQuestions, tables: Tables) -> None:
        self._questions = questions
        self._tables = tables

    @cached_property
    def usual(self) -> Instruction:
        """For a question without a prompt of its own."""
        examples = islice(self._questions.worked_examples(self._tables), MOST_EXAMPLES_SEARCHED)
        example = next((each for each in examples if each.prompt is None), None)
        return self._instruction(self._questions.task.prompt, example)

    def of(self, question: Question) -> Instruction:
        """It names the labels that the answer may be, unless the prompt does so itself."""
        own = self.usual
        if question.prompt is not None:
            own = self._instruction(question.prompt, self._example_by_prompt.get(question.prompt))
        if all(
            re.search(rf"(?<!\w){re.escape(n)}(?!\w)", own.prompt, re.I) for n in question.labels
        ):
            return own
        choices = f"Answer with one of: {', '.join(question.labels)}."
        paraphrases = tuple(f"{each} {choices}" for each in own.paraphrases)
        return Instruction(f"{own.prompt} {choices}".lstrip(), own.example, paraphrases)

    @cached_property
    def _example_by_prompt(self) -> dict[str | None, Question]:
        examples = islice(self._questions.worked_examples(self._tables), MOST_EXAMPLES_SEARCHED)
        return {example.prompt: example for example in reversed(list(examples))}

    def _instruction(self, prompt: str, example: Question | None) -> Instruction:
        worked = ""
        if example:
            stop = "" if example.text.endswith((".", "?", "!")) else "."
            worked = f"Question: {example.text}{stop} Answer: {example.answers[0]}"
        return Instruction(
            prompt, worked, texts_of(self._questions.task.paraphrases.get(prompt, ()))
        )
