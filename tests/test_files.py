import errno
import fcntl
import os
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from full_disk import file_size_limit

from lifelong import files, scratch
from lifelong.errors import InputError

WRITER = """
import pathlib, sys
from lifelong.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    scratch.with_name(".tmpA1b2C3").write_text("a library's own temporary file")
    print(flush=True)
    sys.stdin.read()
    scratch.write_text("whole")
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model").write_text("earlier")
    return tmp_path / "model"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@contextmanager
def halfway_through(path):
    line, pipe = [sys.executable, "-c", WRITER, path], subprocess.PIPE
    with subprocess.Popen(
        line, stdin=pipe, stdout=pipe, cwd=Path(files.__file__).parents[1]
    ) as own:
        assert own.stdout.readline()
        yield own


@pytest.mark.parametrize("next_run", [files.check_output, lambda path: files.write_text(path, "")])
def test_a_killed_writer_loses_nothing_and_the_next_run_clears_up(path, next_run):
    with halfway_through(path) as writer:
        writer.kill()
    assert path.read_text() == "earlier" and len(names(path.parent)) == 2
    next_run(path.with_name("other"))
    assert set(names(path.parent)) <= {"model", "other"}


@pytest.mark.parametrize("name", ["model", "other"])
def test_a_living_writer_s_work_is_left_alone(path, name):
    with halfway_through(path) as writer:
        files.write_text(path.with_name(name), "meanwhile")
    assert writer.returncode == 0 and path.read_text() == "whole"
    assert set(names(path.parent)) == {"model", name}


def test_many_writers_share_a_folder(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: files.write_text(tmp_path / str(n % 4), "x" * n), range(200)))
    assert names(tmp_path) == ["0", "1", "2", "3"]


def test_a_folder_that_is_swept_before_it_is_locked_is_made_again(path, monkeypatch):
    def swept_at_once(*arguments):
        monkeypatch.undo()
        folder = tempfile.mkdtemp(*arguments)
        files.check_output(path)
        assert not Path(folder).exists()
        return folder

    monkeypatch.setattr(tempfile, "mkdtemp", swept_at_once)
    files.write_text(path, "new")
    assert path.read_text() == "new" and names(path.parent) == ["model"]


def test_only_scratch_folders_are_swept(path):
    (photos := path.with_name("photos.partial")).mkdir()
    path.with_name(".birds.tgz.partial").touch()
    path.with_name(f"{scratch.PREFIX}link{scratch.SUFFIX}").symlink_to(photos)
    before = names(path.parent)
    files.write_text(path, "new")
    assert names(path.parent) == before and not names(photos)


@pytest.mark.parametrize("system", ["win32", "a drive with no locks"])
def test_with_no_locks_writing_works_and_nothing_is_swept(path, system, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(
        *(sys, "platform", system) if system == "win32" else (fcntl, "flock", no_locks)
    )
    with files.replacing(path) as outer:
        outer.write_text("outer")
        files.write_text(path, "inner")
    assert path.read_text() == "outer" and names(path.parent) == ["model"]


def test_a_write_that_the_system_stops_is_named_and_changes_nothing(path):
    refusal = pytest.raises(InputError, match="model cannot be written: File too large")
    with file_size_limit(1000), refusal:
        files.write_text(path, "x" * 2000)
    assert path.read_text() == "earlier" and names(path.parent) == ["model"]


@pytest.mark.parametrize("write", [files.check_output, lambda path: files.write_text(path, "")])
def test_a_read_only_file_is_refused(path, write):
    path.chmod(0o444)
    with pytest.raises(InputError, match="model is read-only"):
        write(path)
    assert path.read_text() == "earlier" and names(path.parent) == ["model"]


def test_a_private_file_is_never_on_show_and_a_new_one_follows_the_umask(path):
    default = path.stat().st_mode
    path.chmod(0o600)
    with files.replacing(path) as new:
        assert not new.parent.stat().st_mode & 0o077
    files.write_text(path.with_name("n" * 255), "")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert path.with_name("n" * 255).stat().st_mode == default


def test_the_content_is_synced_before_the_rename_and_the_folder_after(path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: seen.append((os.fstat(fd).st_ino, path.read_text()))
    )
    files.write_text(path, "new")
    assert seen == [(path.stat().st_ino, "earlier"), (path.parent.stat().st_ino, "new")]
