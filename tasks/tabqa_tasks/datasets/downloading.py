"""Fetching files from one commit of a GitHub repository."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

from tabqa_bench import TabqaError, progress, say
from tabqa_tasks.wording import counted

HOST = "https://raw.githubusercontent.com"
AT_ONCE = 8
RETRIES = 2
TIMEOUT_SECONDS = 30


def download(repository: str, commit: str, paths: Sequence[str], folder: Path) -> None:
    """Fetch those that `folder` lacks. A file appears there only once it is whole."""
    if all((folder / path).is_file() for path in paths):
        return
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        # Another run may have fetched them while this one waited.
        if missing := [path for path in paths if not (folder / path).is_file()]:
            _fetch(repository, commit, missing, folder)


def _fetch(repository: str, commit: str, paths: Sequence[str], folder: Path) -> None:
    import pooch

    mirror = os.environ.get("TABQA_MIRROR")
    address = f"{(mirror or HOST).rstrip('/')}/{repository}/{commit}"
    what = paths[0] if len(paths) == 1 else counted(len(paths), "file")
    say(f"Downloading {what} of {repository}{' from TABQA_MIRROR' if mirror else ''}.")
    pooch.get_logger().setLevel("WARNING")  # or else it prints a line for each file
    files = pooch.Pooch(
        folder,
        base_url="",
        registry=dict.fromkeys(paths),
        urls={path: f"{address}/{quote(path)}" for path in paths},
        retry_if_failed=RETRIES,
    )
    downloader = pooch.HTTPDownloader(chunk_size=1 << 16, timeout=TIMEOUT_SECONDS)
    for parent in {(folder / path).parent for path in paths}:
        parent.mkdir(parents=True, exist_ok=True)  # pooch's own way fails between threads

    def fetch(path: str) -> None:
        try:
            files.fetch(path, downloader=downloader)
        except (OSError, ValueError) as error:
            if getattr(error, "filename", None):  # the disk's fault, not the network's
                raise
            status = getattr(getattr(error, "response", None), "status_code", None)
            raise TabqaError(
                f"cannot download {path} ({f'HTTP {status}' if status else type(error).__name__}). "
                "Run the command again to carry on, or give --data FOLDER, a copy of "
                f"github.com/{repository}."
            ) from error

    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        with progress("Downloading") as report:
            for done, _ in enumerate(pool.map(fetch, paths), 1):
                report(done, len(paths))
    finally:
        pool.shutdown(cancel_futures=True)
