"""The making, keeping and sharing of vectors, with a stand-in for the model."""

import subprocess
import sys
import threading
import zlib

import numpy as np
import pytest

from toolnexus_runtime import http_tool
from toolnexus_runtime.search.index import SearchIndex
from toolnexus_runtime.search.vectors import Vectors
from toolnexus_runtime.search.words import words


class Bag:
    """Gives each word a direction, and knows that a holiday is an absence."""

    digest, dimensions = "0" * 64, 512

    def __init__(self):
        self.read = []
        self.may_go_on = threading.Event()
        self.may_go_on.set()

    def embed(self, text):
        self.may_go_on.wait()
        self.read.append(text)
        vector = np.zeros(self.dimensions, dtype=np.float32)
        for word in words(text.replace("holiday", "absence")):
            vector[zlib.crc32(word.encode()) % self.dimensions] += 1
        return vector / np.linalg.norm(vector)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "toolnexus" / f"vectors-{'0' * 16}.sqlite3"


def tools(*subjects):
    return [
        http_tool(name=f"get_{one}", description=f"Get {one}", method="GET", url=f"http://a/{one}")
        for one in subjects
    ]


def ready(some, vectors):
    index = SearchIndex(some, vectors)
    index.meaning.rows.result()
    return index


def found(index, query):
    return [tool.name for tool in index.search(query, 5)]


def test_search_goes_by_words_until_the_vectors_are_made(caplog):
    model = Bag()
    model.may_go_on.clear()
    try:
        index = SearchIndex(tools("absence", "invoice"), Vectors(model))
        assert (found(index, "invoice"), found(index, "holiday")) == (["get_invoice"], [])
    finally:
        model.may_go_on.set()
    index.meaning.rows.result()
    assert found(index, "holiday") == ["get_absence"]
    assert caplog.messages == [
        "Search by meaning has read 0 of 2 tools. It goes by words meanwhile.",
        "Search by meaning is ready.",
    ]


def test_a_restart_reads_only_what_changed(caplog):
    ready(tools("absence", "invoice"), Vectors(Bag()))
    caplog.clear()
    same, changed = Bag(), Bag()
    index = ready(tools("invoice", "absence"), Vectors(same))
    assert same.read == caplog.messages == []
    assert found(index, "holiday") == ["get_absence"]
    ready(tools("absence", "invoice", "order"), Vectors(changed))
    assert changed.read and all("order" in text for text in changed.read)


def test_another_model_does_not_use_the_vectors_of_this_one():
    ready(tools("absence"), Vectors(Bag()))
    other = Bag()
    other.digest = "1" * 64
    ready(tools("absence"), Vectors(other))
    assert other.read


def test_a_subset_shares_the_vectors_and_finds_only_its_own_tools():
    vectors, every = Vectors(Bag()), tools("absence", "invoice", "order")
    ready(every, vectors)
    subset = SearchIndex(every[1:], vectors)
    assert subset.meaning.rows.done() and len(vectors.matrix) == 3
    assert (found(subset, "holiday"), found(subset, "order")[0]) == ([], "get_order")


def test_several_workers_fill_one_cache_at_once(caplog):
    many = tools(*(f"thing{n}" for n in range(300)))
    indexes = [SearchIndex(many, Vectors(Bag())) for _ in range(4)]
    for index in indexes:
        index.meaning.rows.result()
    later = Bag()
    indexes.append(ready(many, Vectors(later)))
    assert later.read == [] and "cannot keep" not in caplog.text
    assert len({tuple(index.meaning.closeness("thing7")) for index in indexes}) == 1


@pytest.mark.parametrize("spoilt", ["file", "folder"])
def test_a_cache_that_cannot_be_used_is_reported_once_and_done_without(cache, caplog, spoilt):
    if spoilt == "file":
        cache.parent.mkdir()
    (cache if spoilt == "file" else cache.parent).write_text("Not a database. " * 100)
    index = ready(tools("absence", *(f"thing{n}" for n in range(70))), Vectors(Bag()))
    assert found(index, "holiday")[0] == "get_absence"
    assert caplog.text.count(f"cannot keep its vectors in {cache}") == 1


def test_search_stays_by_words_if_the_model_fails(caplog):
    model = Bag()
    model.embed = lambda text: 1 / 0
    index = SearchIndex(tools("invoice"), Vectors(model))
    assert index.meaning.rows.exception()
    assert found(index, "invoice") == ["get_invoice"] and "the model failed" in caplog.text


def test_a_process_does_not_wait_for_its_vectors_to_exit():
    script = f"""
import runpy, threading
shared = runpy.run_path({__file__!r})
class Slow(shared["Bag"]):
    def embed(self, text):
        threading.main_thread().join()
        print("read")
        return super().embed(text)
shared["SearchIndex"](shared["tools"](*"abcdefgh"), shared["Vectors"](Slow()))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.count(b"read") <= 2 and b"Traceback" not in done.stderr
