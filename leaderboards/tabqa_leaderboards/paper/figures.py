"""The paper's Figures 1 and 2, with error bars."""

from io import BytesIO
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from tabqa_bench import printable
from tabqa_leaderboards.analysis import captions
from tabqa_leaderboards.analysis.naming import source
from tabqa_leaderboards.paper import published
from tabqa_leaderboards.paper.grid import PaperGrid

# Okabe and Ito's colours, which differ in grey and to colour-blind readers.
COLOURS = ("#E69F00", "#56B4E9", "#0072B2")
BAR = 0.26
CAPTION_WIDTH = 110


def draw(grid: PaperGrid, group: str) -> dict[str, bytes]:
    """The group's mean for each split and model, as PDF and PNG."""
    splits = [split for split, board in grid.boards.items() if group in board.groups]
    figure = Figure(figsize=(6, 3.9), layout="constrained")
    axes = figure.subplots()
    paper, dots = published.Published(), []
    handles: list[Any] = []
    for place, (model, label) in enumerate(published.MODELS.items()):
        means = [grid.mean(split, model, group) for split in splits]
        x = np.arange(len(splits)) + (place - 1) * BAR
        errors = np.transpose([(mean.value - mean.low, mean.high - mean.value) for mean in means])
        label += " (trained on them)" if (model, group) == ("stm", "cross") else ""
        heights = [mean.value for mean in means]
        handles.append(axes.bar(x, heights, BAR, label=label, color=COLOURS[place]))
        axes.errorbar(x, heights, errors, fmt="none", ecolor="black", elinewidth=1, capsize=3)
        for at, split in zip(x, splits, strict=True):
            printed = paper.mean(model, split, group, grid.boards[split].groups[group]).number
            if printed and grid.covered:
                dots.append((at + BAR / 3.2, printed))
    if dots:
        x, y = np.transpose(dots)
        handles += axes.plot(x, y, "kD", mfc="white", ms=4, label="Paper, on other tables")
    axes.set_xticks(range(len(splits)), [f"Split {split}" for split in splits])
    axes.set(ylim=(0, 1.02), ylabel=f"Exact match on {group} tasks", axisbelow=True)
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(handles=handles, loc="outside upper center", ncols=4, frameon=False, fontsize=8)
    notes = [
        f"{source(grid.info)}, {grid.seed_count()}. "
        "Error bars are 95% intervals, clustered by table.",
        " ".join(grid.variants()),
        *captions.cautions([grid.info]),
    ]
    caption = "\n".join(line for note in notes for line in wrap(printable(note), CAPTION_WIDTH))
    figure.supxlabel(caption, fontsize=7, color="0.3", parse_math=False)
    pdf, png = BytesIO(), BytesIO()
    # Publishers refuse the default Type 3 fonts. Without a date, equal runs give equal files.
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    figure.savefig(png, format="png", dpi=200)
    return {"pdf": pdf.getvalue(), "png": png.getvalue()}
