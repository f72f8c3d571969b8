import io
import random
import shutil
import tarfile
import tempfile
import zipfile

import numpy as np
import pytest
from classifier.pictures import SHAPE, write

from lifelong.classifier import archives
from lifelong.classifier.inputs import listed, unlabelled
from lifelong.data.preparation import Preparation
from lifelong.errors import InputError


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "home/photos", {"café": 0, "dog": 1}, count=2)


def packed(folder, kind, levels=0):
    root = folder.parents[levels - 1] if levels else folder
    inside = folder.relative_to(root)
    return type(folder)(shutil.make_archive(folder.parents[1] / "packed", kind, root, inside))


def contents(data):
    found = listed(data)
    return found.names, np.concatenate(list(found.items.chunks(Preparation(SHAPE)))).tobytes()


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("levels", range(3))
@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_reads_as_its_folder_and_leaves_no_files(folder, kind, levels, monkeypatch):
    (scratch := folder.parents[1] / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    archive = packed(folder, kind, levels)
    assert contents(archive) == contents(folder)
    items, _ = unlabelled([archive])
    assert items.paths[0].is_relative_to(archive) and items.paths[0].name == "0.png"
    assert not any(scratch.iterdir())


def test_the_zips_of_windows_and_macos_are_read(folder, tmp_path):
    members = {
        f"photos\\{path.parent.name.replace('é', '??')}\\{path.name}": path.read_bytes()
        for path in folder.glob("*/*")
    }
    archive = zipped(tmp_path / "a.ZIP", members | {"__MACOSX/photos/dog/._2.png": b"fork"})
    archive.write_bytes(archive.read_bytes().replace(b"caf??", "café".encode()))
    assert contents(archive) == contents(folder)


def test_one_class_is_no_wrapping_folder(folder):
    shutil.rmtree(folder / "café")
    assert listed(packed(folder, "zip", 1)).names == ["dog", "dog"]


def test_a_tar_s_hard_link_is_read_and_its_symbolic_link_is_not(folder):
    (folder / "dog/hard.png").hardlink_to(folder / "dog/2.png")
    (folder / "dog/soft.png").symlink_to(folder / "dog/2.png")
    found = listed(archive := packed(folder, "gztar"), skip_unreadable=True)
    assert len(found.names) == 5 and list(found.skipped) == [f"{archive}/dog/soft.png"]


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_damage_is_named_and_never_changes_the_pixels(folder, kind):
    archive, (_, pixels), chance = packed(folder, kind), contents(folder), random.Random(0)
    whole = archive.read_bytes()
    for at in chance.sample(range(len(whole) - 30), 40):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            archive.write_bytes(content)
            try:
                assert contents(archive)[1] == pixels
            except InputError as error:
                assert str(archive) in str(error)


def test_a_tar_is_not_taken_to_end_at_a_damaged_header(folder):
    whole = (archive := packed(folder, "tar")).read_bytes()
    with tarfile.open(archive) as opened:
        last = opened.getmembers()[-1].offset
    for content in (whole[:last], whole[:last] + b"?" * 200 + whole[last + 200 :]):
        archive.write_bytes(content)
        with pytest.raises(InputError, match="packed.tar is cut short or corrupt"):
            listed(archive)


@pytest.mark.parametrize(
    ("limit", "members", "message"),
    [
        ({"FREE_BYTES": 0}, {"a/1.png": bytes(10**6)}, "over 100 times its size"),
        ({"MAX_MEMBER_BYTES": 9}, {"a/1.png": bytes(10)}, "'a/1.png', which is over the limit"),
        ({"MAX_MEMBERS": 2}, {"a/b/1.png": b""}, "over the limit of 2 entries"),
        ({}, {"../a/1.png": b""}, "unsafe"),
        ({}, {"a/" * 40 + "1.png": b""}, "too long"),
        ({}, {"a/1.png": b"", "a": b""}, "both a file and a folder"),
    ],
)
def test_an_archive_past_a_limit_is_refused(tmp_path, monkeypatch, limit, members, message):
    for name, value in limit.items():
        monkeypatch.setattr(archives, name, value)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    for path in (tmp_path / "a.tgz", zipped(tmp_path / "a.zip", members)):
        with pytest.raises(InputError, match=f"{path.name}.* {message}"):
            listed(path)


def test_an_index_or_a_header_is_refused_before_it_is_read(tmp_path, monkeypatch):
    (header := tarfile.TarInfo("name")).type, header.size = tarfile.GNUTYPE_LONGNAME, 2**32
    (tmp_path / "a.tar").write_bytes(header.tobuf())
    with pytest.raises(InputError, match="a.tar .*header is over 1 MB"):
        listed(tmp_path / "a.tar")
    monkeypatch.setattr(archives, "MAX_INDEX_BYTES", 100)
    with pytest.raises(InputError, match="a.zip has an index over the limit"):
        listed(zipped(tmp_path / "a.zip", {f"a/{n}.png": b"" for n in range(9)}))
