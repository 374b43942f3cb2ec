import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssitr.results.render.cells import format_values
from ssitr.results.render.summary import Section, Summary

AWKWARD = r"<b>a_1 & 5% $é$ 年龄 #{x}\end{tabular}"


@pytest.fixture
def awkward():
    table = pd.DataFrame({AWKWARD: [1.5, np.nan], "note": [AWKWARD, None]}, index=[AWKWARD, "[b"])
    return Summary(AWKWARD, {AWKWARD: AWKWARD}, [Section(AWKWARD, AWKWARD, table, AWKWARD)])


def test_text_layout():
    table = pd.DataFrame({"coef": [0.5, np.nan], "n": [3, 40]}, index=["Intercept", "年龄"])
    summary = Summary("Rule", {"Method": "pooled", "Rows": "7"}, [Section("Fit", "Done.", table)])
    assert str(summary) == repr(summary) == summary.as_text()
    assert summary.as_text().splitlines() == [
        " " * 37 + "Rule",
        "=" * 78,
        "Method:" + "pooled".rjust(30) + "    Rows:" + "7".rjust(32),
        "=" * 78,
        "Fit",
        "-" * 78,
        "                   coef         n",
        "-" * 78,
        "Intercept        0.5000         3",
        "年龄                           40",
        "-" * 78,
        "Done.",
        "=" * 78,
    ]


def test_wide_tables_and_long_names_fit_the_page_and_lose_nothing():
    values = np.arange(60).reshape(3, 20) + 1000
    table = pd.DataFrame(values, index=["q" * 200, "b", "c"]).add_prefix("column number ")
    text = Summary("T " * 70, {"F": "x + " * 90}, [Section("S", "word " * 99, table)]).as_text()
    assert max(map(len, text.splitlines())) <= 88
    assert sorted(map(int, re.findall(r"\d{4}", text))) == values.ravel().tolist()
    assert text.count("word") == 99
    assert text.count("q") % 200 == 0


def test_html_keeps_text_as_text(awkward):
    root = ElementTree.fromstring(awkward.as_html())
    assert root.find(".//b") is None
    assert sum(text == AWKWARD for text in root.itertext()) == 9
    assert awkward._repr_html_() == awkward.as_html()


def test_latex_keeps_text_as_text(awkward):
    latex = awkward.as_latex()
    assert latex.count(r"\end{tabular}") == latex.count(r"\begin{tabular}")
    assert latex.count(r"\toprule") == 2
    assert latex.count("年龄") == 9
    assert not re.search(r"(?<!\\)[_%$#<>]", latex)
    assert "{[}b" in latex


def test_tables_are_unrounded_copies_with_the_facts():
    table = pd.DataFrame({"v": [1 / 3]})
    summary = Summary("T", {"a": "b"}, [Section("S", table=table), Section("S", table=table)])
    assert list(summary.tables) == ["T", "S", "S (2)"]
    assert summary.tables["T"].loc["a", "value"] == "b"
    assert summary.tables["S"] is not table
    assert summary.tables["S"].equals(table)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(),
        pd.DataFrame(columns=["a"]),
        pd.DataFrame({"a": [1, None], "b": [True, None], "c": [np.inf, None]}).convert_dtypes(),
        pd.DataFrame({("a", "b"): [1]}, index=pd.MultiIndex.from_tuples([("x", 2)])),
    ],
)
def test_unusual_tables_render_with_blanks(table):
    summary = Summary("T", {}, [Section("S", table=table)])
    for text in (summary.as_text(), summary.as_html(), summary.as_latex()):
        assert not re.search("NA|nan|None", text)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=5))
def test_numbers_of_any_size_keep_two_digits(values):
    for value, cell in zip(values, format_values(values), strict=True):
        assert float(cell) == pytest.approx(value, rel=0.051, abs=1e-320)
        assert len(cell) <= 11


def test_html_is_whole_whatever_pandas_is_set_to_display():
    table = pd.DataFrame({"note": ["word " * 50 + "end"] * 70, "n": range(70)})
    with pd.option_context("display.max_colwidth", 8, "display.max_rows", 4):
        html = Summary("T", {}, [Section("S", table=table)]).as_html()
    assert (html.count("word"), html.count("end</td>")) == (3500, 70)


def test_wide_characters_wrap_by_the_cells_that_they_take():
    table = pd.DataFrame({"n": [1000]}, index=["年" * 100])
    text = Summary("T", {}, [Section("S", "龄" * 100, table)]).as_text()
    assert (text.count("年"), text.count("龄")) == (100, 100)
    assert max(len(line) + line.count("年") + line.count("龄") for line in text.splitlines()) == 88
