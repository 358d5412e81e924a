import pytest

from sumsq.data.files import File, decoding, open_file
from sumsq.data.labels import Coded


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def decoded(labels):
    if not isinstance(labels, Coded):
        return labels
    names = [*labels.labels, None]
    return [names[at] for at in labels.take(0, len(labels.codes))]


@pytest.fixture
def pairs():
    """The label `g` and the number `y` of every row of a file."""

    def pairs(path, **hints):
        source = open_file(File(path, **hints), ["y", "g"])
        return [
            (label and label.strip(), number)
            for batch in source.batches(["y"], ["g"])
            for label, number in zip(decoded(batch.labels["g"]), batch.numbers["y"], strict=True)
        ]

    return pairs


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 4096)
