"""A back end's cached replies, which all strategies share."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from tabqa_bench.cache.entries import CacheEntry
from tabqa_bench.cache.stores import TimedReply


class ReplyCache:
    """Knows the keys that were there when it was opened, so that a miss costs nothing."""

    def __init__(self, entry: CacheEntry) -> None:
        self._own = entry.replies
        self._stores = [*(each.replies for each in reversed(entry.earlier)), self._own]
        self._store_by_key = {key: store for store in self._stores for key in store.stored_keys()}

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """While replies are looked up and stored one by one."""
        with ExitStack() as stack:
            for store in self._stores:
                stack.enter_context(store.kept_open())
            yield

    def get(self, key: bytes) -> TimedReply | None:
        """The newest reply to the call with this key."""
        store = self._store_by_key.get(key)
        return store.get([key]).get(key) if store else None

    def put(self, replies: Sequence[tuple[bytes, TimedReply]]) -> None:
        self._own.put(replies)
        self._store_by_key.update((key, self._own) for key, _ in replies)
