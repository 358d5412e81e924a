import errno
import os

import pytest

from sumsq.errors import SumsqError
from sumsq.saving import write_whole

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")


@pytest.mark.parametrize(
    "write", ["η²\n", "η²\n".encode(), lambda to: to.write_bytes("η²\n".encode())]
)
def test_writes_text_bytes_or_by_a_function(tmp_path, write):
    write_whole(tmp_path / "out.txt", write)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [
        ("out.txt", "η²\n".encode())
    ]


def test_the_draft_has_the_folder_and_suffix_of_the_file(tmp_path):
    drafts = []
    write_whole(tmp_path / "figure.svg", drafts.append)
    assert (drafts[0].parent, drafts[0].suffix) == (tmp_path.resolve(), ".svg")


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt, None),
        (OSError(errno.ENOSPC, "No space left"), SumsqError, "no space left. Free some space"),
    ],
)
def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, failure, raised, message):
    def write(draft):
        draft.write_text("half")
        raise failure

    (tmp_path / "out.txt").write_text("old")
    with pytest.raises(raised, match=message):
        write_whole(tmp_path / "out.txt", write)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix
@pytest.mark.parametrize("name", ["data.csv", "sub/../data.csv", "soft.csv", "hard.csv"])
def test_never_writes_over_an_input(tmp_path, name):
    data = tmp_path / "data.csv"
    data.write_text("data")
    (tmp_path / "sub").mkdir()
    (tmp_path / "soft.csv").symlink_to(data)
    (tmp_path / "hard.csv").hardlink_to(data)
    with pytest.raises(SumsqError, match="it is the input"):
        write_whole(tmp_path / name, "table", inputs=[tmp_path / "gone.csv", data])
    assert data.read_text() == "data"


@pytest.mark.parametrize(
    ("name", "message"),
    [("no/out.txt", "folder does not exist"), (".", "is a folder"), ("x" * 300, "Cannot write")],
)
def test_a_bad_place_is_explained(tmp_path, name, message):
    with pytest.raises(SumsqError, match=message):
        write_whole(tmp_path / name, "table")
    assert list(tmp_path.iterdir()) == []


@posix
def test_permissions_are_normal_and_then_kept(tmp_path):
    ordinary, out = tmp_path / "ordinary", tmp_path / "out"
    ordinary.touch()
    write_whole(out, "one")
    assert out.stat().st_mode == ordinary.stat().st_mode
    out.chmod(0o640)
    write_whole(out, "two")
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("two", 0o640)


@posix
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_whole(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"
