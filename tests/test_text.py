import pytest

from lifelong.text import csv_cell, printable, some_of


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1"])
def test_a_formula_gets_an_apostrophe(text):
    assert csv_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["", "rec-plus", "a=b", "Grèbe huppé", 'a,"b"'])
def test_other_text_is_unchanged(text):
    assert csv_cell(text) == text


def test_a_printable_text_has_one_line_and_can_be_encoded():
    assert printable("a\n\x1b[2J\u202ecaf\udce9 é\ud800") == r"a\n\x1b[2J\u202ecaf\xe9 é\ud800"


def test_a_long_list_of_names_is_cut():
    assert some_of(list("abcdefghijkl")) == "a, b, c, d, e, f, g, h, i, j and 2 more"
