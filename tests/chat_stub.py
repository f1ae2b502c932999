"""A chat server on loopback, whose replies a test chooses."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tabqa_plugins.llm.openai_server.watch import PROBE


def completion(content, finish="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    return 200, {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stub = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = request["messages"][0]["content"]
        stub.keys.add(self.headers["Authorization"])
        if text == PROBE:
            stub.probes.append(request)
            status, body = stub.probe(request)
        else:
            stub.prompts.append(text)
            stub.requests.append(request)
            status, body = stub.reply(text)
        page = isinstance(body, str)
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if page else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", f"{stub.url}/elsewhere")
        self.end_headers()
        for piece in [body] if page else body if isinstance(body, Iterator) else [json.dumps(body)]:
            self.wfile.write(piece.encode())

    def log_message(self, *args):
        pass


class Stub(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.probes, self.prompts, self.requests, self.keys = [], [], [], set()
        self.probe = self.reply = lambda _: completion("OK")

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that timed out has gone
            super().handle_error(request, address)

    def run(self, *options, limit=4):
        settings = [part for option in options for part in ("-M", option)]
        questions = "--task", "3", "--limit", limit
        return "run", "--model", "openai:m", "-M", f"base_url={self.url}", *questions, *settings


@contextmanager
def serving():
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
