"""Columns as people save them, in any dtype and any library's frame."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ssitr import SsitrError
from tests.design.building import build_design

FORMULA = "y ~ a | x + k + g + flag"


@pytest.fixture
def gappy(data):
    data["flag"] = (data.z > 0).astype(object)
    for row, name in enumerate(["y", "a", "x", "k", "g", "flag"]):
        data.loc[row, name] = None
    return data


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.astype(object),
        lambda d: d.astype({"g": "string"}),
        lambda d: d.astype({"g": "category", "a": "category"}),
        lambda d: d.assign(g=pd.Categorical(d.g, ["gone", "hi", "lo", "mid"])),
        lambda d: d.assign(g=d.g.fillna(" ")),
        lambda d: d.assign(x=[None if pd.isna(x) else Decimal(x) for x in d.x]),
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.set_axis([7] * len(d)),
        lambda d: d.iloc[:, ::-1].assign(note=[[]] * len(d)),
        lambda d: pl.from_pandas(d),
        lambda d: pl.from_pandas(d).cast({"g": pl.Enum(["hi", "lo", "mid"])}),
        lambda d: pl.from_pandas(d).lazy().cast({"g": pl.Categorical, "k": pl.Int8}),
        lambda d: pa.Table.from_pandas(d),
        lambda d: pa.Table.from_pandas(d.astype({"g": "category"})),
        lambda d: pa.Table.from_pandas(d.astype({"g": "category"})).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
    ],
)
def test_every_dtype_gives_the_same_design(gappy, convert):
    expected, design = build_design(FORMULA, gappy), build_design(FORMULA, convert(gappy))
    assert (design.spec, design.account) == (expected.spec, expected.account)
    assert repr(design.arms) == "(0, 1)"
    for name in ("rule", "outcome", "arm"):
        np.testing.assert_array_equal(getattr(design.sample, name), getattr(expected.sample, name))
    np.testing.assert_array_equal(
        expected.spec.matrix(convert(gappy))[0], expected.spec.matrix(gappy)[0]
    )


def test_declared_categories_keep_their_order(data):
    order = ["lo", "mid", "hi"]
    enum = pl.from_pandas(data).cast({"g": pl.Enum(order)})
    arrow = pa.Table.from_pandas(data.assign(g=pd.Categorical(data.g, order, ordered=True)))
    for frame in (data.assign(g=pd.Categorical(data.g, order)), enum, arrow):
        assert build_design("y ~ a | g", frame).spec.factors[0].levels == tuple(order)
    digits = data.assign(g=pd.Categorical(data.k.astype(str)))
    assert build_design("y ~ a | g", digits).spec.factors[0].levels == ("1", "2", "3", "4")


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("slip", ["1,5", " 3 ", "n/a", ".", "<5", "12 kg"])
def test_text_among_numbers_is_named(data, slip, dtype):
    data["x"] = pd.Series([*data.x[1:].astype(str), slip], dtype=dtype)
    with pytest.raises(SsitrError, match=f"'x' looks like numbers.*'{slip}'.*C\\(x\\)"):
        build_design("y ~ a | x", data)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"P{row:03}" for row in range(120)], "120 levels.*ID"),
        ([f"{row},5" for row in range(120)], "numbers read as text"),
        ([f"{row % 30} kg" for row in range(120)], "numbers read as text"),
        (["2021-03-04", "2021-03-05"] * 60, "dates"),
        (["4/3/21", "5 Mar 2021"] * 60, "dates"),
        (pd.date_range("2021", periods=120), "dates"),
        (pd.date_range("2021", periods=120).date, "dates"),
        (["Yes", "yes ", "no"] * 40, "'Yes' and 'yes '"),
        (["caf\u00e9", "cafe\u0301"] * 60, "differ only"),
        (["f", "m", "f."] * 40, "'f' and 'f.'"),
        (["f", "m", "f\u200b"] * 40, "differ only"),
        (["f", "m", "N/A"] * 40, "'N/A'.*missing"),
        ([[1], [2]] * 60, "lists"),
        ([1j, 2j] * 60, "complex"),
        ([8.988e307, *range(119)], "huge"),
        ([np.inf, *range(119)], "infinite or undefined in 1 row"),
    ],
)
def test_a_doubtful_column_is_refused(data, values, message):
    with pytest.raises(SsitrError, match=f"(?='v').*{message}"):
        build_design("y ~ a | v", data.assign(v=values))


@pytest.mark.parametrize(
    "levels", [["<18", "18-24", "65+"], ["10mg", "20mg", "None"], ["+", "-", "++"]]
)
def test_real_categories_pass(data, levels):
    design = build_design("y ~ a | v", data.assign(v=levels * 40))
    assert design.spec.factors[0].levels == tuple(sorted(levels))


def test_c_forces_a_category(data):
    design = build_design("y ~ a | C(v)", data.assign(v=["1", "2", "n/a"] * 40))
    assert design.spec.columns == ("Intercept", "C(v)[T.2]", "C(v)[T.n/a]")


def test_frames_must_agree_on_a_column(data):
    with pytest.raises(SsitrError, match=r"'k' holds text.*`unlabeled`"):
        build_design("y ~ a | k", data, unlabeled=data.assign(k="many"))
    with pytest.raises(SsitrError, match="'F' and 'f'"):
        build_design("y ~ a | h", data, unlabeled=data.assign(h="F"))
    with pytest.raises(SsitrError, match="`unlabeled` has no column 'k'"):
        build_design("y ~ a | k", data, unlabeled=data[["x"]])


def test_a_misread_file_gets_its_remedy(data):
    with pytest.raises(SsitrError, match="sep="):
        build_design("y ~ a | x", pd.DataFrame({"y;a;x": ["1;0;2"]}))
    with pytest.raises(SsitrError, match="skiprows="):
        build_design("y ~ a | x", pd.DataFrame([["y", "a", "x"], [1, 0, 2]]))
    with pytest.raises(SsitrError, match="skiprows="):
        build_design("y ~ a | x", pd.read_csv(io.StringIO("Trial\ny,a,x\n1,0,2")))
    with pytest.raises(SsitrError, match=r"str\.strip"):
        build_design("y ~ a | x", data.add_prefix(" "))
    with pytest.raises(SsitrError, match="no rows"):
        build_design("y ~ a | x", data[:0])
    with pytest.raises(SsitrError, match="2 columns named 'x'"):
        build_design("y ~ a | x", data.rename(columns={"z": "x"}))
    with pytest.raises(SsitrError, match=r"`data` must be a data frame.*ndarray"):
        build_design("y ~ a | x", data.to_numpy())
