"""What a strategy would send, found by running it against stand-in replies."""

from collections.abc import Iterable
from dataclasses import dataclass

from tabqa_bench.cache.replies import ReplyCache
from tabqa_bench.contracts.calls import Call, Reply
from tabqa_bench.contracts.queries import Query
from tabqa_bench.running.language.conversation import Conversation, Script
from tabqa_bench.running.language.threads import Background

STAND_IN = Reply("(the model's reply)")
MOST_CALLS_OF_A_VOTE = 100
"""A strategy may go on until a reply pleases it, which a stand-in never will."""


@dataclass
class Preview:
    """The calls that are not cached."""

    calls: int = 0
    prompt_tokens: int = 0
    most_completion_tokens: int = 0
    sample: Call | None = None

    def add(
        self, script: Script, queries: Iterable[Query], cache: ReplyCache, counted: set[bytes]
    ) -> None:
        """Count the calls for these queries whose keys are not yet `counted`. Nothing is sent."""

        async def rehearse(query: Query) -> None:
            left = MOST_CALLS_OF_A_VOTE * script.prompting.votes

            async def send(key: bytes, call: Call) -> Reply:
                nonlocal left
                if (left := left - 1) < 0:
                    raise RuntimeError("too many calls")
                if stored := cache.get(key):
                    return stored.reply
                if key not in counted:
                    counted.add(key)
                    self._count(script, call)
                return STAND_IN

            await Conversation(script, query, send).answer()

        async def rehearse_all() -> None:
            for query in queries:
                await rehearse(query)

        for _ in Background().ticks(rehearse_all()):
            pass

    def _count(self, script: Script, call: Call) -> None:
        self.sample = self.sample or call
        self.calls += 1
        self.prompt_tokens += script.model.count_tokens(call)
        self.most_completion_tokens += call.settings.get("max_tokens", 0)
