"""All the calls that are made for one query, and the answer that comes of them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tabqa_bench.cache.keys import call_key
from tabqa_bench.contracts.calls import EMPTY, Call, Message, Reply, token_counts
from tabqa_bench.contracts.errors import TabqaError, UsageError, describe
from tabqa_bench.contracts.extraction import extract_answer, without_reasoning
from tabqa_bench.contracts.language_models import LanguageModel, Strategy, is_brief
from tabqa_bench.contracts.numbers import as_number
from tabqa_bench.contracts.queries import Answer, Example, Query
from tabqa_bench.contracts.questions import ITEM_SEPARATOR
from tabqa_bench.contracts.table_formats import TableFormat
from tabqa_bench.contracts.text import normalize, short_hash, storable
from tabqa_bench.loading.prompting import Prompting
from tabqa_bench.running.language.prompts import in_format, prompt_text, shots_text

Send = Callable[[bytes, Call], Awaitable[Reply]]
"""Takes a call's key and the call."""


@dataclass(frozen=True)
class Script:
    """What is the same for every query of a run."""

    model: LanguageModel
    strategy: Strategy
    prompting: Prompting
    shots: Sequence[Example]
    seed: int
    _shots_by_format: dict[TableFormat | None, str] = field(default_factory=dict)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Of a call, unless the strategy gives others."""
        prompting = self.prompting
        usual = self.model.usual_settings(is_brief(self.strategy))
        settings = {"temperature": prompting.usual_temperature, "seed": self.seed, **usual}
        for name in ("temperature", "max_tokens"):
            if (value := getattr(prompting, name)) is not None:
                settings[name] = value
        return settings | (prompting.extra or {})

    def shots_in(self, table_format: TableFormat | None) -> str:
        if table_format not in self._shots_by_format:
            self._shots_by_format[table_format] = shots_text(self.shots, table_format)
        return self._shots_by_format[table_format]


class Conversation:
    """A strategy's `llm`."""

    def __init__(self, script: Script, query: Query, send: Send) -> None:
        self._script, self._send = script, send
        self._query = self._formatted(query)
        self._calls: list[Call] = []
        self._sent: dict[bytes, int] = {}
        self._read: list[tuple[str, Reply]] = []
        """What the strategy was given of each reply."""
        self._failures: dict[bytes, str] = {}
        self._has_prompted = False

    def prompt(self, query: Query, request: str) -> str:
        self._has_prompted = True
        return prompt_text(self._formatted(query), request, self._script.prompting.template)

    async def __call__(self, messages: str | Sequence[Message], /, **settings: Any) -> str:
        script = self._script
        given = {**script.settings, **script.model.query_settings(self._query), **settings}
        # `extra` takes a setting away with null.
        call = Call(self._messages(messages), {n: v for n, v in given.items() if v is not None})
        key = same_call = call_key(call)
        self._sent[key] = self._sent.get(key, 0) + 1
        if self._sent[key] > 1 and call.settings.get("temperature"):
            # Another sample needs another seed, or the cache would give the first again.
            draw = f"{script.seed} {self._sent[key]}"
            if "seed" in call.settings and "seed" not in settings:
                call.settings["seed"] = int(short_hash(draw), 16) % 2**31
            key = call_key(call, draw)
        place = len(self._calls)
        self._calls.append(call)
        try:
            reply = await self._send(key, call)
        except Exception as error:
            self._failures[same_call] = describe(error)
            raise
        self._calls[place] = Call(call.messages, call.settings, reply)
        if not call.settings.get("temperature"):  # another sample would not make up for it
            self._failures.pop(same_call, None)
        # Unfinished text may be reasoning. A strategy that sets its own limit expects it, though.
        is_whole = reply.ending == "finished"
        is_wanted = reply.ending == "cut off" and "max_tokens" in settings
        text = without_reasoning(reply.text) if is_whole or is_wanted else ""
        self._read.append((text, reply))
        return text

    async def answer(self) -> Answer:
        """Run the strategy, once for each vote. Only a `TabqaError` gets out."""
        prompting = self._script.prompting
        try:
            votes = [await self._vote() for _ in range(prompting.votes)]
            answer = _commonest(votes)
        except TabqaError:
            raise
        except (Exception, SystemExit) as error:
            answer = Answer(None, error=storable(describe(error)))
        if answer.error is None and prompting.template and not self._has_prompted:
            raise UsageError(
                f"the strategy {prompting.strategy} writes its own prompt, so -M prompt has no "
                "effect. Leave it out, or call llm.prompt() in the strategy."
            )
        calls, usage = tuple(self._calls), token_counts(self._calls)
        return Answer(answer.text, answer.raw, answer.reason, answer.error, usage, calls)

    async def _vote(self) -> Answer:
        start = len(self._read)
        result: object = await self._script.strategy(self._query, self)
        for failure in self._failures.values():  # the strategy caught it, and made do without
            return Answer(None, error=storable(failure))
        return _outcome(result, self._read[start:])

    def _formatted(self, query: Query) -> Query:
        return in_format(query, self._script.prompting.table_format)

    def _messages(self, given: object) -> list[Message]:
        turns = [{"role": "user", "content": given}] if isinstance(given, str) else given
        if not (isinstance(turns, Sequence) and turns and all(map(_is_message, turns))):
            raise TabqaError(
                'llm takes text, or a list of {"role": ..., "content": ...} with text in both, '
                f"and not {given!r:.80}."
            )
        messages = [Message(role=t["role"], content=storable(t["content"]) or "") for t in turns]
        if first := next((each for each in messages if each["role"] == "user"), None):
            shots = self._script.shots_in(self._query.table_format)
            first["content"] = f"{storable(shots)}{first['content']}"
        if system := storable(self._script.prompting.system):
            if messages[0]["role"] == "system":
                system += f"\n\n{messages.pop(0)['content']}"
            messages.insert(0, Message(role="system", content=system))
        return messages


def _is_message(turn: object) -> bool:
    return isinstance(turn, Mapping) and all(
        isinstance(turn.get(name), str) for name in ("role", "content")
    )


def _outcome(result: object, read: Sequence[tuple[str, Reply]]) -> Answer:
    """What a strategy's result comes to, given the replies that it had."""
    reason = "gave up: the strategy gave no answer"
    if isinstance(result, Answer):
        if result.error is not None:
            return Answer(None, error=storable(result.error) or "failed")
        if result.reason:
            reason = f"gave up: {result.reason}"
        result = result.text
    if not isinstance(result, str | None):
        raise TabqaError(f"a strategy must return text or None, not {result!r:.80}.")
    raw, replies = storable(result), [reply for _, reply in read]
    if raw is not None:
        passed_on = [reply for text, reply in read if text == raw.strip()]
        # Of several replies that say the same, one that ended well vouches for the rest.
        source = min(passed_on[::-1], key=lambda each: each.ending != "finished", default=None)
        if source:
            raw, replies = source.text, [source]
        if (not source or source.ending == "finished") and (text := extract_answer(raw)):
            return Answer(text, raw)
        reason = EMPTY
    endings = {each.ending for each in replies}
    if "cut off" in endings:
        reason = "cut off: the reply reached the token limit"
    elif "refused" in endings:
        reason = "refused: the model or a filter declined to answer"
    return Answer(None, raw, storable(reason))


def _commonest(votes: Sequence[Answer]) -> Answer:
    """Of those that have an answer. A tie goes to the earliest."""
    if len(votes) == 1:
        return votes[0]
    if failed := next((vote for vote in votes if vote.error), None):
        return failed
    alike: dict[frozenset[object], list[Answer]] = {}
    for vote in votes:
        if vote.text:
            items = vote.text.split(ITEM_SEPARATOR)
            meaning = (number.value if (number := as_number(i)) else normalize(i) for i in items)
            alike.setdefault(frozenset(meaning), []).append(vote)
    return max(alike.values(), key=len, default=votes)[0]
