from lifelong.report.formats import Number, Table, to_csv, to_html, to_latex, to_markdown

NAME = "=<b>a|b_c</b>\n& $1% \\x [y]"
TABLE = Table("t", "Title", ["Name", "Lead"], [[NAME, Number(-1.25, ".2f", 0.5)]], [])


def test_csv_has_bare_numbers_and_no_formula():
    assert to_csv(TABLE) == "Name,Lead,Lead std\n'=<b>a|b_c</b> & $1% \\x [y],-1.25,0.5\n"


def test_markdown_keeps_text_in_its_cell():
    row = r"| =\<b\>a\|b\_c\</b\> \& \$1% \\x \[y\] | −1.25 ± 0.50 |"
    assert to_markdown(TABLE).splitlines()[-1] == row


def test_latex_runs_no_command():
    row = r"=$<$b$>$a$|$b\_c$<$/b$>$ \& \$1\% \textbackslash{}x {[}y{]} & $-$1.25 $\pm$ 0.50 \\"
    assert f"\\midrule\n{row}\n\\bottomrule" in to_latex(TABLE)


def test_html_opens_no_tag():
    assert "=&lt;b&gt;a|b_c&lt;/b&gt;\n&amp; $1%" in to_html(TABLE)


def test_a_wide_latex_table_is_turned_and_a_narrow_one_is_not():
    wide = Table("t", "Title", ["Parameters"] * 14, [[Number(1)] * 14], [])
    assert [r"\begin{landscape}" in to_latex(table) for table in (wide, TABLE)] == [True, False]
