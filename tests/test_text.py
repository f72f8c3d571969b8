import pytest

from lifelong.text import csv_cell


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1"])
def test_a_formula_gets_an_apostrophe(text):
    assert csv_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["", "rec-plus", "a=b", "Grèbe huppé", 'a,"b"'])
def test_other_text_is_unchanged(text):
    assert csv_cell(text) == text
