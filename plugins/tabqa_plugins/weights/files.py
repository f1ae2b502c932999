"""A model's files, in a folder or at one commit on the Hub."""

import hashlib
from functools import cached_property
from pathlib import Path

from tabqa_bench import TabqaError

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"


class ModelFiles:
    """Of a folder, or of a Hub name with or without `@REVISION`. Imports no torch."""

    def __init__(self, name: str) -> None:
        self.name = name
        folder = Path(name).expanduser()
        self._folder = folder if folder.is_dir() else None
        self.source = str(self._folder or name.partition("@")[0])

    @cached_property
    def version(self) -> str:
        """The Hub commit, or a hash of the folder's content."""
        return _folder_digest(self._folder) if self._folder else self.commit

    @cached_property
    def commit(self) -> str:
        """Without a network, the last one that was downloaded."""
        if self._folder:
            return "main"
        revision = self.name.partition("@")[2] or None
        if found := self._download(CONFIG, revision) or self._download(ADAPTER_CONFIG, revision):
            return found.parent.name
        raise self.unavailable(FileNotFoundError(f"found no {CONFIG}"))

    def find(self, file: str) -> Path | None:
        """`None` if the model has no such file."""
        if self._folder:
            return path if (path := self._folder / file).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        known = try_to_load_from_cache(self.source, file, revision=self.commit)
        if known is None:
            return self._download(file, self.commit)
        return Path(known) if isinstance(known, str) else None

    def unavailable(self, error: Exception) -> TabqaError:
        """What to tell the user when the files cannot be had."""
        from huggingface_hub.errors import GatedRepoError

        if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
            return TabqaError(
                f"{self.source} is gated. Accept its terms on its page at huggingface.co, "
                "and log in with `hf auth login` or set HF_TOKEN."
            )
        return TabqaError(
            f"cannot get {self.name} ({first_line(error)}). Check the name and your connection "
            "to huggingface.co, or give the path of a folder that holds the model. "
            "For a private one, log in with `hf auth login`."
        )

    def _download(self, file: str, revision: str | None) -> Path | None:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError
        from huggingface_hub.utils.tqdm import disable_progress_bars

        try:
            with disable_progress_bars():
                return Path(hf_hub_download(self.source, file, revision=revision))
        except EntryNotFoundError:
            return None
        except Exception as error:  # the client's errors share no base class
            raise self.unavailable(error) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in name.parts):
            with path.open("rb") as file:
                digest.update(
                    name.as_posix().encode() + hashlib.file_digest(file, "sha256").digest()
                )
    return digest.hexdigest()
