"""Opening a checkpoint as transformers' pipeline, unless its answers would mean nothing."""

from typing import Any

import torch
from transformers import AutoModelForTableQuestionAnswering, TableQuestionAnsweringPipeline

from tabqa_bench import UsageError
from tabqa_plugins.tapas.aggregation import OPERATIONS
from tabqa_plugins.weights import Weights


def open_pipeline(weights: Weights, device: str) -> Any:
    config = weights.config()
    if config.model_type != "tapas":
        raise UsageError(
            f"{weights.name} is a {config.model_type} model, not TAPAS. "
            "Use hf-qa:NAME for an extractive model, or hf:NAME for one that writes text."
        )
    model, missing = weights.network(AutoModelForTableQuestionAnswering, torch.float32)
    # A head may start from zeros, and be saved so.
    if missing or not model.output_weights.any():
        raise UsageError(
            f"{weights.name} has no trained question-answering head, so its answers would be "
            "random. Use a checkpoint that was fine-tuned on WTQ, WikiSQL or SQA."
        )
    # Without their names, the pipeline would give the cells and leave out the operation.
    names = config.aggregation_labels or {}
    if any(names.get(at) not in OPERATIONS for at in range(config.num_aggregation_labels)):
        raise UsageError(
            f"{weights.name} must name each of its {config.num_aggregation_labels} operations as "
            f"one of {', '.join(OPERATIONS)}. Set aggregation_labels in its config.json, such as "
            '{"0": "NONE", "1": "SUM", "2": "AVERAGE", "3": "COUNT"}.'
        )
    return TableQuestionAnsweringPipeline(model=model, tokenizer=weights.tokenizer(), device=device)
