"""How the span models train under each profile."""

from dataclasses import dataclass, replace

from tabqa_bench import UsageError

LEARNING_RATE = 5e-5
SLIM_LEARNING_RATE = 1.2e-4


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

    def for_network(self, backbone: str | None, slim: bool | None) -> "Recipe":
        """With the user's choice of either. Another backbone stays whole unless they say so."""
        backbone = backbone or self.backbone
        if slim is None:
            slim = self.slim and backbone == self.backbone
        rate = SLIM_LEARNING_RATE if slim else LEARNING_RATE
        return replace(self, backbone=backbone, slim=slim, learning_rate=rate)


RECIPES = {
    "paper": Recipe(
        backbone="distilbert/distilbert-base-uncased",
        learning_rate=LEARNING_RATE,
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
        learning_rate=SLIM_LEARNING_RATE,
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
