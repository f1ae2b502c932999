"""An instruction in the paper's form: a prompt, then a worked example."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Instruction:
    """`str(instruction)` is what a model gets as `query.instruction`. Either part may be empty."""

    prompt: str = ""
    example: str = ""
    """A training question with its answer, as `Question: ... Answer: ...`."""
    paraphrases: tuple[str, ...] = ()
    """Other wordings of the prompt."""

    def __str__(self) -> str:
        parts = [f"Prompt: {self.prompt}" if self.prompt else "", self.example]
        return " ".join(filter(None, parts))
