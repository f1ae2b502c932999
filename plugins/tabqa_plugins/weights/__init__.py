"""Pretrained weights, on the Hub or in a folder, at the revision that the cache key names."""

from functools import cached_property
from typing import Any

from tabqa_bench import UsageError
from tabqa_plugins.weights.adapters import base_name, merged
from tabqa_plugins.weights.files import ModelFiles, first_line


class Weights:
    """A folder, or a Hub name with or without `@REVISION`. Either may hold a PEFT adapter."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._files = ModelFiles(name)

    @cached_property
    def revision(self) -> str:
        """Changes whenever the files do. Imports neither torch nor weights."""
        own = self._files.version
        return f"{own} on {self._base.revision}" if self._base else own

    def config(self) -> Any:
        from transformers import AutoConfig

        return self._base.config() if self._base else self._load(AutoConfig)

    def tokenizer(self, **options: Any) -> Any:
        from transformers import AutoTokenizer

        if self._base and not self._files.find("tokenizer_config.json"):
            return self._base.tokenizer(**options)
        refusal = UsageError(
            f"{self.name} has no tokenizer files. Save the tokenizer beside the weights, "
            "with tokenizer.save_pretrained(FOLDER)."
        )
        try:
            tokenizer = self._load(AutoTokenizer, **options)
        except UsageError:
            self.config()  # if that is at fault, it says so
            if any(map(self._files.find, ("tokenizer.json", "tokenizer_config.json"))):
                raise
            raise refusal from None
        # Given no files, transformers may make up a vocabulary in which every word is unknown.
        files = set(tokenizer.vocab_files_names.values()) - {"tokenizer_config.json"}
        if files and not any(map(self._files.find, ["tokenizer.json", *files, "tekken.json"])):
            raise refusal
        return tokenizer

    def network(self, kind: Any, dtype: Any) -> tuple[Any, list[str]]:
        """As one of transformers' auto classes, with the names of the weights that it lacks."""
        if self._base:
            return merged(*self._base.network(kind, dtype), self._files)
        network, report = self._load(kind, dtype=dtype, output_loading_info=True)
        return network, sorted(report["missing_keys"])

    @cached_property
    def _base(self) -> "Weights | None":
        return Weights(name) if (name := base_name(self._files)) else None

    def _load(self, kind: Any, **options: Any) -> Any:
        """Without running code from the checkpoint."""
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        files = self._files
        try:
            return kind.from_pretrained(
                files.source, revision=files.commit, trust_remote_code=False, **options
            )
        except OSError as error:
            raise files.unavailable(error) from error
        except ValueError as error:
            raise UsageError(f"cannot use {self.name}: {first_line(error)}") from error
