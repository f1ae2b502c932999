"""The three small networks that are trained. All read the frozen encoder's vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HIDDEN = 64
REACH = 2
WORD_DROPOUT = 0.1
NEVER = -1e4
# Adam moves every parameter at about one speed; these factors set the speed of their effect.
ADAPTER_GAIN = 0.02
WORD_GAIN = 4
CUE_GAIN = 10


class Tagger(nn.Module):
    """Says of each word whether it is part of a finding's phrase, from the words around it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.word = nn.Linear(width, HIDDEN)
        self.windows = nn.ModuleList(nn.Linear((2 * REACH + 1) * HIDDEN, HIDDEN) for _ in range(2))
        self.inside = nn.Linear(HIDDEN, 1)

    def forward(self, vectors: Tensor, words: Tensor) -> Tensor:
        """Logits for `words`, which holds each question's indices into `vectors`."""
        real = (words > 0)[..., None]
        if self.training:
            # Hidden words teach it to go by the context when a word is new.
            words = words * (torch.rand(words.shape) > WORD_DROPOUT)
        states: Tensor = functional.embedding(words, self.word(WORD_GAIN * vectors)) * real
        for layer in self.windows:
            around = functional.pad(states, (0, 0, REACH, REACH)).unfold(1, 2 * REACH + 1, 1)
            states = (states + layer(around.flatten(2)).relu()) * real
        logits: Tensor = self.inside(states)
        return logits.squeeze(-1)


class NegationScope(nn.Module):
    """Says which phrase is negated, if any, from the words that lead up to each.

    It sees no positions, and one direction in the encoder's space is all it can learn. That is
    what lets it follow a cue that is new, or that comes in a new place.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.cue = nn.Parameter(torch.zeros(width, 1))
        self.no_cue = nn.Parameter(torch.zeros(1))

    def forward(self, vectors: Tensor, lead_ins: Tensor) -> Tensor:
        """Probabilities for `lead_ins`: indices into `vectors`, by question, phrase and word."""
        cues = functional.embedding(lead_ins, vectors @ self.cue).squeeze(-1)
        cues = cues.masked_fill(lead_ins == 0, NEVER).amax(dim=-1)
        choices = torch.cat([cues, self.no_cue.expand(len(cues), 1)], dim=1)
        return (CUE_GAIN * choices).double().softmax(dim=1)[:, :-1]


class Matcher(nn.Module):
    """Says which of its table's findings a phrase means, or that it means none."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.adapter = nn.Parameter(torch.zeros(width, width))
        self.log_sharpness = nn.Parameter(torch.tensor(3.0))
        self.same_text = nn.Parameter(torch.tensor(0.0))
        self.sign = nn.Parameter(torch.tensor(0.0))
        self.no_match = nn.Parameter(torch.tensor(0.3))

    def forward(self, vectors: Tensor, phrases: Tensor, findings: Tensor, signs: Tensor) -> Tensor:
        """Probabilities by question, phrase and finding; the last column is for no finding."""
        vectors = functional.normalize(vectors + ADAPTER_GAIN * vectors @ self.adapter)
        findings, signs = findings[:, None].expand(-1, phrases.shape[1], -1), signs[:, None]
        cosines = (functional.embedding(phrases, vectors) @ vectors.T).gather(2, findings)
        scores = cosines + self.same_text * (phrases[..., None] == findings) + self.sign * signs
        choices = [
            scores.masked_fill(findings == 0, NEVER),
            self.no_match.expand(*phrases.shape, 1),
        ]
        # In doubles, rows that share the best match still differ by more than rounding.
        return (torch.cat(choices, dim=-1) * self.log_sharpness.exp()).double().softmax(dim=-1)
