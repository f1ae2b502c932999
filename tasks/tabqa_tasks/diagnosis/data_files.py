"""The bundled data files, checked as they are read."""

import hashlib
import json
from pathlib import Path
from typing import Any

from tabqa_bench import TabqaError

DATA = Path(__file__).with_name("data")
CHECKSUMS = "SHA256SUMS"


def read_data(name: str) -> Any:
    """The content of a bundled JSON file, if it is the one that was released."""
    try:
        content = (DATA / name).read_bytes()
        sums = (DATA / CHECKSUMS).read_text(encoding="ascii").splitlines()
    except OSError as error:
        raise TabqaError(
            f"Cannot read {error.filename}: {error.strerror}. Reinstall tabqa-bench."
        ) from error
    if f"{hashlib.sha256(content).hexdigest()}  {name}" not in sums:
        raise TabqaError(f"{DATA / name} does not match its checksum. Reinstall tabqa-bench.")
    return json.loads(content)
