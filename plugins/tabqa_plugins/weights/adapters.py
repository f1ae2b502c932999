"""PEFT adapters, which are merged into their base model as they load."""

import json
import warnings
from typing import Any

from tabqa_bench import UsageError
from tabqa_plugins.weights.files import ADAPTER_CONFIG, ModelFiles


def base_name(files: ModelFiles) -> str | None:
    """That of the model which these files are an adapter of, if they are one."""
    if not (path := files.find(ADAPTER_CONFIG)):
        return None
    try:
        config = json.loads(path.read_bytes())
        name = "@".join(filter(None, [config["base_model_name_or_path"], config.get("revision")]))
    except (ValueError, KeyError, TypeError):
        name = ""
    if not name or ModelFiles(name).find(ADAPTER_CONFIG):
        raise UsageError(f"{files.name} does not name a whole base model in {ADAPTER_CONFIG}.")
    return name


def merged(model: Any, missing: list[str], files: ModelFiles) -> tuple[Any, list[str]]:
    """The model with the adapter in it, and those of its `missing` weights that still are."""
    try:
        from peft import PeftModel
    except ImportError as error:
        raise UsageError(f"{files.name} is a PEFT adapter. Run: pip install peft") from error
    with warnings.catch_warnings():
        # PEFT only warns of an adapter that it has not applied.
        warnings.filterwarnings("error", "Found missing adapter keys")
        try:
            wrapped = PeftModel.from_pretrained(
                model, files.source, revision=files.commit, torch_device="cpu"
            )
        except (UserWarning, RuntimeError) as error:
            raise UsageError(f"{files.name} does not fit its base model: {error!s:.200}") from error
    config = wrapped.active_peft_config
    if config.is_prompt_learning:
        raise UsageError(f"{files.name} cannot be merged into its base model, as LoRA can.")
    saved = set(getattr(config, "modules_to_save", None) or ())
    still_missing = [key for key in missing if saved.isdisjoint(key.split("."))]
    return wrapped.merge_and_unload().requires_grad_(True), still_missing
