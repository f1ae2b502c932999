"""`openai:NAME` against `transformers serve` on loopback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def base_url(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    command = [Path(sys.executable).with_name("transformers"), "serve", SMOL]
    options = ["--host", host, "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(command + options, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 240
        while True:
            with socket.socket() as knock:
                if knock.connect_ex((host, port)) == 0:
                    break
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://{host}:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_served_model_writes_what_it_writes_locally(cli, base_url):
    run = "run", "--dev", "--task", "1", "--limit", 2
    address = "-M", f"base_url={base_url}"
    cli.ok(*run, "--model", f"openai:{SMOL}", *address, "-M", "max_tokens=12")
    cli.ok(*run, "--model", f"hf:{SMOL}", "-M", "max_tokens=12")
    served, local = cli.runs()
    replies = [record["raw"] for record in served.predictions()]
    assert all(replies)
    assert replies == [record["raw"] for record in local.predictions()]
    assert served.info.usage == local.info.usage
    assert "HTTP 400" in cli.error(*run, "--model", "openai:misspelt", *address, status=1)
