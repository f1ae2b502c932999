"""`openai:` against lm-eval and Inspect, on stubs and on llama-server.

busy     A stub with lognormal latency: the share of its slots that hold a request, on average from
         the first question's arrival to the last one's. "With the drain" goes on to the last reply.
instant  A stub that answers at once: requests a second over that window, and over the command.
llama    llama-server on WikiTableQuestions: questions a second over the command.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from chat_clients import PEERS, Clients
from llama_server import DEFAULT_CACHE_MIB, MIB_PER_TOKEN, SLOT_TOKENS, SLOTS, llama_server
from overhead import write_questions
from stub_server import SIGMA, Request, stub_server
from wtq_sample import sample_tables, table_tokens, write_sample

INSTANT_SLOTS = 32
Figures = dict[str, float]


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def in_turns(title: str, turn: Callable[[str], Figures], rounds: int) -> dict[str, list[Figures]]:
    """Print each client's median figures, and return those of every round."""
    print(title, flush=True)
    results: dict[str, list[Figures]] = {name: [] for name in ("ours", *PEERS)}
    for _ in range(rounds):
        for name, figures in results.items():
            figures.append(turn(name))
    labels = list(results["ours"][0])
    print(f"  {'':8}", *(f"{label:>16}" for label in labels))
    for name, figures in results.items():
        medians = (median(each[label] for each in figures) for label in labels)
        print(f"  {name:8}", *(f"{shown(value):>16}" for value in medians))
    return results


def verdict(what: str, values: Sequence[float], target: float) -> None:
    print(
        f"  {what}: {median(values):.3f} ({min(values):.3f} to {max(values):.3f} in "
        f"{len(values)} rounds); target {target:g}: "
        f"{'met' if median(values) >= target else 'MISSED'}",
        flush=True,
    )


def ratios(results: dict[str, list[Figures]], peer: str, label: str) -> list[float]:
    pairs = zip(results["ours"], results[peer], strict=True)
    return [ours[label] / theirs[label] for ours, theirs in pairs]


def stub_clients(count: int, slots: int, folder: Path) -> Clients:
    path = folder / "qa.jsonl"
    write_questions(path, count)
    questions = [json.loads(line)["question"] for line in path.read_bytes().splitlines()]
    return Clients("qa", path, questions, slots)


def ask_stub(
    clients: Clients, name: str, latency: float, most_for_inspect: int
) -> tuple[list[Request], float]:
    """The requests in the order of their arrival, and the seconds of the whole command."""
    count = len(clients.questions)
    if name == "Inspect":
        count = min(count, most_for_inspect)
    with stub_server(latency) as (address, requests):
        seconds = clients.seconds(name, address, count)
    clients.check(name, [request.body for request in requests], count)
    return requests, seconds


def share_busy(requests: Sequence[Request], slots: int, end: float) -> float:
    held = sum(min(request.answered, end) - request.arrived for request in requests)
    return held / (slots * (end - requests[0].arrived))


def busy(options: argparse.Namespace, folder: Path) -> None:
    def turn(clients: Clients, name: str) -> Figures:
        requests, seconds = ask_stub(clients, name, options.latency, options.inspect_questions)
        share = partial(share_busy, requests, clients.concurrency)
        return {
            "questions": len(requests),
            "share busy": share(requests[-1].arrived),
            "with the drain": share(max(request.answered for request in requests)),
            "command, s": seconds,
        }

    for slots in options.slots:
        results = in_turns(
            f"A stub with lognormal latency (median {options.latency:g} s, sigma {SIGMA:g}), "
            f"{slots} slots",
            partial(turn, stub_clients(slots * options.per_slot, slots, folder)),
            options.rounds or 1,
        )
        verdict("our share", [each["share busy"] for each in results["ours"]], 0.97)


def instant(options: argparse.Namespace, folder: Path) -> None:
    clients = stub_clients(options.questions, INSTANT_SLOTS, folder)

    def turn(name: str) -> Figures:
        requests, seconds = ask_stub(clients, name, 0, options.inspect_questions)
        return {
            "questions": len(requests),
            "asking, /s": (len(requests) - 1) / (requests[-1].arrived - requests[0].arrived),
            "command, /s": len(requests) / seconds,
            "command, s": seconds,
        }

    title = f"A stub that answers at once, {INSTANT_SLOTS} slots"
    results = in_turns(title, turn, options.rounds or 3)
    verdict("times lm-eval, while asking", ratios(results, "lm-eval", "asking, /s"), 1)
    verdict("times lm-eval, whole command", ratios(results, "lm-eval", "command, /s"), 3)


def llama(options: argparse.Namespace, folder: Path) -> None:
    tokens = table_tokens(options.data)
    fitting = [name for name, length in tokens.items() if length <= options.table_tokens]
    if not fitting:
        raise SystemExit(f"The shortest table has {min(tokens.values())} tokens.")
    tables = sample_tables(fitting, options.tables)
    questions = write_sample(options.data, tables, folder / "wtq")
    clients = Clients("wtq", folder / "wtq", questions, SLOTS)

    def turn(name: str) -> Figures:
        with llama_server(options.cache_ram) as (address, metrics):
            seconds = clients.seconds(name, address, len(questions))
        return {
            "command, /s": len(questions) / seconds,
            "command, s": seconds,
            "tokens evaluated": metrics["prompt_tokens_total"],
            "tokens written": metrics["tokens_predicted_total"],
        }

    sampled, whole = (sum(tokens[name] for name in names) for names in (tables, fitting))
    cache = DEFAULT_CACHE_MIB if options.cache_ram is None else options.cache_ram
    results = in_turns(
        f"llama-server, {SLOTS} slots, a prompt cache of {cache:,} MiB: "
        f"{len(questions)} questions on {len(tables)} tables\n"
        f"  These tables have {sampled:,} tokens, or {sampled * MIB_PER_TOKEN:,.0f} MiB of cache. "
        f"The {len(fitting)} of {len(tokens)} with up to {options.table_tokens:,} tokens need "
        f"{whole * MIB_PER_TOKEN:,.0f} MiB;\n"
        f"  --cache-ram {DEFAULT_CACHE_MIB * sampled / whole:.0f} is to the sample as the "
        "default is to them.",
        turn,
        options.rounds or 1,
    )
    against_peers = zip(*(ratios(results, peer, "command, /s") for peer in PEERS), strict=True)
    verdict("times the better peer", [min(each) for each in against_peers], 2)


def main() -> None:
    parts = {"busy": busy, "instant": instant, "llama": llama}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="+", choices=parts)
    add("--rounds", type=int, help="by default 3 for instant, and 1 for the others")
    add("--inspect-questions", type=int, default=1500, help="the most that it asks a stub")
    add("--slots", type=int, nargs="+", default=[32, 256], help="busy")
    add("--per-slot", type=int, default=20, help="busy: questions for each slot")
    add("--latency", type=float, default=0.5, help="busy: the median, in seconds")
    add("--questions", type=int, default=10_000, help="instant")
    add("--data", type=Path, help="llama: a copy of WikiTableQuestions")
    add("--tables", type=int, default=6, help="llama: the size of the sample")
    add("--table-tokens", type=int, default=SLOT_TOKENS - 256, help="llama: skip longer tables")
    add("--cache-ram", type=int, metavar="MIB", help="llama: the server's prompt cache")
    options = parser.parse_args()
    if "llama" in options.parts and not options.data:
        parser.error("llama needs --data")
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](options, Path(folder))


if __name__ == "__main__":
    main()
