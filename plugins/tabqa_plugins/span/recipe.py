"""How the span models train under each profile."""

from dataclasses import dataclass, replace

from tabqa_bench import UsageError


@dataclass(frozen=True)
class Recipe:
    """AdamW with linear decay to zero, no weight decay, and gradients clipped at norm 1."""

    backbone: str
    learning_rate: float
    epochs: int
    batch_size: int
    examples: int | None
    """`None` for all that there are."""
    warmup_share: float
    dropout: bool
    train_word_embeddings: bool
    lower_case: bool
    """To a cased tokenizer, a question's "seizure" and a table's "Seizure" share no token."""
    slim: bool
    """Whether to cut the backbone down first: see `slimming`."""

    def __post_init__(self) -> None:
        for name in ("learning_rate", "epochs", "batch_size", "examples"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise UsageError(f"{name} must be above 0, not {value}.")

    def with_backbone(self, name: str | None) -> "Recipe":
        """Another backbone stays whole, since slimming is known to suit this one alone."""
        if name is None or name == self.backbone:
            return self
        return replace(self, backbone=name, slim=False)


RECIPES = {
    "paper": Recipe(
        backbone="distilbert/distilbert-base-uncased",
        learning_rate=5e-5,
        epochs=4,
        batch_size=16,
        examples=None,
        warmup_share=0,
        dropout=True,
        train_word_embeddings=True,
        lower_case=False,  # its tokenizer is uncased
        slim=False,
    ),
    # The plain backbone stays at chance for thousands of examples. This one can already extract.
    "quick": Recipe(
        backbone="distilbert/distilbert-base-cased-distilled-squad",
        learning_rate=5e-5,
        epochs=1,
        batch_size=4,
        examples=400,
        warmup_share=0.1,
        dropout=False,
        train_word_embeddings=False,
        lower_case=True,
        slim=True,
    ),
}
