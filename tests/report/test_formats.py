import pandas as pd

from lifelong.report.columns import Column
from lifelong.report.formats import Table, to_csv, to_latex, to_markdown

NAME = "=<b>a|b_c</b>\n& $1% \\x [y]"
FRAME = pd.DataFrame({"Name": [NAME], "lead": [-1.25], "lead_std": [0.5]})
TABLE = Table("t", "Title", FRAME, [], columns={"lead": Column("Lead", ".2f")})


def test_csv_has_bare_numbers_and_no_formula():
    assert to_csv(TABLE) == "Name,Lead,Lead std\n'=<b>a|b_c</b> & $1% \\x [y],-1.25,0.5\n"


def test_markdown_keeps_text_in_its_cell():
    row = r"| =\<b\>a\|b\_c\</b\> \& \$1% \\x \[y\] | −1.25 ± 0.50 |"
    assert to_markdown(TABLE).splitlines()[-1] == row


def test_latex_runs_no_command():
    row = r"=$<$b$>$a$|$b\_c$<$/b$>$ \& \$1\% \textbackslash{}x {[}y{]} & $-$1.25 $\pm$ 0.50 \\"
    assert f"\\midrule\n{row}\n\\bottomrule" in to_latex(TABLE)


def test_latex_has_a_caption_and_a_label_and_does_its_own_numbering():
    table = Table("size-a}%b", "On a}%b", FRAME[["Name"]], [], number="Table 2")
    assert r"\caption{On a\}\%b}\label{tab:size-a+7d+25b}" in to_latex(table)
    assert to_markdown(table).startswith("### Table 2. On a}%b")


def test_a_wide_or_long_latex_table_is_turned_and_a_small_one_is_not():
    wide = Table("t", "Title", pd.DataFrame({f"Parameters{i}": ["1"] for i in range(14)}), [])
    long = Table("t", "Title", pd.DataFrame({"Name": ["a"] * 40}), [])
    texts = [to_latex(table) for table in (wide, long, TABLE)]
    assert [r"\begin{landscape}" in text for text in texts] == [True, True, False]
    assert all(r"\caption{Title}\label{tab:t}" in text for text in texts)
