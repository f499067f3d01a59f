import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ui.cache import ResultCache

MB = 2**20


def test_the_least_recently_used_entries_go_when_the_bytes_run_out():
    cache, made = ResultCache(10 * MB), []

    def get(key):
        return cache.get(key, lambda: made.append(key) or {"values": [np.zeros(3 * MB, np.uint8)]})

    for key in "abcadab":
        get(key)
        assert cache.entries.bytes <= 10 * MB
    assert made == list("abcdb")


def test_entries_that_share_memory_pay_for_it_once():
    cache, block = ResultCache(10 * MB), np.zeros(4 * MB, np.uint8)
    for start in range(5):
        cache.get(start, lambda start=start: block[start:])
    assert 4 * MB <= cache.entries.bytes < 5 * MB
    cache.forget(lambda key: True)
    assert cache.entries.bytes == 0


def test_many_visitors_cause_one_computation():
    cache, calls, together = ResultCache(MB), [], threading.Barrier(8)

    def compute():
        calls.append(threading.Event().wait(0.05))
        return "fit"

    def visit(_):
        together.wait()
        return cache.get("key", compute)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(visit, range(8))) == ["fit"] * 8
    assert len(calls) == 1


def test_abandoned_work_is_not_cached_and_blocks_nobody():
    def abandoned():
        raise KeyboardInterrupt

    cache = ResultCache(MB)
    with pytest.raises(KeyboardInterrupt):
        cache.get("key", abandoned)
    assert cache.get("key", lambda: "fit") == "fit"


def test_an_evicted_value_is_not_computed_again_while_somebody_uses_it():
    cache, made = ResultCache(MB), []

    def get():
        return cache.get("table", lambda: made.append(1) or np.zeros(9))

    in_use = get()
    cache.evict_all()
    assert get() is in_use
    del in_use
    cache.evict_all()
    get()
    assert len(made) == 2
