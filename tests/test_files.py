"""Saving treats a path as ``open`` does, but leaves an old file whole if it fails."""

import os
import stat

import pytest

from hidimstat_ale._files import return_or_write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="pipes and modes are POSIX's")


def test_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    return_or_write("text", pipe)
    assert os.read(reader, 100) == b"text"
    os.close(reader)
    assert stat.S_ISFIFO(pipe.stat().st_mode)


def test_read_only_file_is_refused(tmp_path):
    (path := tmp_path / "kept").write_text("old")
    path.chmod(0o444)
    if os.access(path, os.W_OK):
        pytest.skip("the superuser may write to any file")
    with pytest.raises(PermissionError):
        return_or_write("new", path)
    assert path.read_text() == "old"


def test_hard_link_sees_the_new_text(tmp_path):
    (path := tmp_path / "one").write_text("old")
    os.link(path, tmp_path / "other")
    return_or_write("new", path)
    assert (tmp_path / "other").read_text() == "new"
