import pytest
from PIL import Image

from lifelong.classifier import sheets
from lifelong.classifier.inputs import class_list, listed, unlabelled
from lifelong.errors import InputError

CLEAN = "path,label\nin/a b.png,crème\nin/é.png,dog\n"


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a b.png", "é.png"):
        Image.new("L", (4, 4)).save(tmp_path / "in" / name)

    def saved(content, name="labels.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",,\n,,,\n\n")),
        *(top + CLEAN for top in ("Our photos\n\n", "Photos, May 2024\n", "Class,5b\n,\n")),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("é", "e\u0301").replace("è", "e\u0300"),
        CLEAN.replace("path,label", "Datei,Tier"),
        CLEAN.replace("path,label\n", ""),
        "crème;in/a b.png\ndog;in/é.png",
        ',Class Name,note,File\n0,crème,"two,\nlines",in/a b.png\n1,dog,,in/é.png\n',
        "path;label;confidence;label_2\nin/a b.png;crème;0,9;dog\nin/é.png;dog;0,8;crème\n",
    ],
)
def test_a_sheet_reads_as_the_clean_one(sheet, tmp_path, content):
    found = listed(sheet(content))
    assert found.names == ["crème", "dog"]
    assert found.items.paths == [tmp_path / "in/a b.png", tmp_path / "in/é.png"]
    assert unlabelled([sheet(content)])[0].paths == found.items.paths


def test_predictions_can_be_read_back(sheet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "path,label,confidence\nin/é.png,'-1,0.9\nin/a b.png,unknown,0.2\n"
    found = listed(sheet(rows, "in/out.csv"), skip_unreadable=True)
    assert (found.names, found.skipped) == (["-1"], {"in/a b.png": "has no label"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column of paths"),
        ("path\nin/é.png\n", "no column of labels"),
        ("in/é.png,dog,3\n", "several columns"),
        ("in/gone.png,eel\nin/é.png,dog\n", "line 1: there is no file .*gone.png"),
        (CLEAN + "Total,2\n", "line 4: there is no file"),
        (CLEAN.replace("dog", ""), "line 3: .* has no label"),
        (CLEAN.replace("dog", "dog, small"), "line 3: .* more cells than columns"),
        (CLEAN.replace("dog", "Crème"), "line 3: 'Crème' is spelt 'crème'"),
        (CLEAN.replace("dog", '"dog'), "line 3: this is not valid CSV"),
        (CLEAN + "in/é.png,eel\n", "both 'dog' and 'eel'"),
        ("in/a b.png,кошка".encode("cp1251"), "save it as CSV UTF-8"),
        (bytes(100), "not text"),
        pytest.param(CLEAN + "," * 20_000, "over 16,384 columns", id="wide"),
        pytest.param("\n" * (sheets.MAX_LINES + 1), "over the limit", id="long"),
    ],
)
def test_a_bad_sheet_is_named_with_its_cause(sheet, content, message):
    with pytest.raises(InputError, match=f"labels.csv.*{message}"):
        listed(sheet(content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffzebra, plains\r\n7 up\r\n\r\n"),
        ("a.txt", "1 zebra, plains\n2 7 up\n"),
        ("a.csv", '"zebra, plains"\n7 up\n'),
        ("a.csv", "Our classes;\nid;name\n1;7 up\n0;zebra, plains\n"),
        ("a.json", '["zebra, plains", "7 up"]'),
        ("a.json", '{"7 up": 1, "zebra, plains": 0}'),
        ("a.json", '{"id2label": {"1": "7 up", "0": "zebra, plains"}}'),
    ],
)
def test_a_class_list_keeps_the_order_of_the_outputs(sheet, name, content):
    assert class_list(sheet(content, name)) == ["zebra, plains", "7 up"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", ""), ("a.txt", "a\nb\na"), ("a.json", "{"), ("a.json", '{"a": 0, "b": 2}')],
)
def test_a_bad_class_list_is_refused(sheet, name, content):
    with pytest.raises(InputError, match=name):
        class_list(sheet(content, name))
