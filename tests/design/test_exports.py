"""Data as SAS, Stata and CDISC files give them."""

import numpy as np
import pytest

from ssitr import SsitrError
from tests.design.building import build_design


def test_bytes_are_text(data):
    arms = np.array([b"Placebo", "Médoc".encode(), b""], dtype=object)
    read = data.assign(a=arms[[2, *data.a[1:]]], g=data.g.str.encode("utf-8"))
    design = build_design("y ~ a | g + I(g == 'lo')", read, treated="Médoc", cluster="g")
    assert (design.arms, design.account.missing) == (("Placebo", "Médoc"), {"a": 1})
    assert design.spec.columns[1] == "g[T.lo]"
    np.testing.assert_array_equal(design.spec.matrix(data[1:])[0], design.sample.rule)
    with pytest.raises(SsitrError, match="encoding="):
        build_design("y ~ a | g", read.assign(g=[b"M\xe9doc", b"b"] * 60))


@pytest.mark.parametrize("blank", ["", " ", None])
def test_the_blanks_of_a_flag_are_never_lost_unnoticed(data, blank):
    data["flag"] = np.where(data.k == 1, "Y", blank)
    for formula, missing in [
        ('I(flag == "Y") ~ a | x', "keep"),
        ('y ~ a | I(flag == "Y")', "keep"),
        ("y ~ flag | x", "keep"),
        ("y ~ a | flag", "drop"),
    ]:
        with pytest.raises(SsitrError, match=rf"blank, in {(data.k > 1).sum()} rows.*!is.na\(flag"):
            build_design(formula, data, missing=missing)
    outcome = build_design("I(!is.na(flag)) ~ a | x", data).sample.outcome
    arm = build_design("y ~ I(!is.na(flag)) | x", data).sample.arm
    blanks = build_design("y ~ a | flag", data).sample.rule[:, 1]
    for values in (outcome, arm, 1 - blanks):
        np.testing.assert_array_equal(values, data.k == 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_32_bit_doses_are_as_typed(data, dtype):
    doses = np.float32([0.3, 0.1]).astype(dtype)
    data = data.assign(a=doses[data.a], dose=doses[data.k % 2])
    terms = "I(dose == 0.3) + I(dose > 0.1) + C(dose)"
    design = build_design(f"y ~ a | {terms}", data, treated=0.3, cost={0.1: 2})
    assert (design.arms, design.sample.cost.tolist()) == ((0.1, 0.3), [2, 0])
    assert design.spec.columns[-1] == "C(dose)[T.0.3]"
    assert ((data.k % 2 == 0).to_numpy() == design.sample.rule[:, 1:].T).all()


def test_the_zero_of_a_sas_transport_file_is_zero(data):
    read = data.assign(a=data.a.replace(0, 5.397605346934028e-79), y=lambda d: d.a.values[::-1])
    design = build_design("y ~ a | x", read, treated=0)
    assert (design.arms, set(design.sample.outcome)) == ((1, 0), {0, 1})


@pytest.mark.parametrize("unit", [1e110, 1e-200])
def test_an_outcome_in_any_unit_passes(data, unit):
    design = build_design("y ~ a | x", data.assign(y=data.y * unit), propensity=0.5, adjust="z")
    np.testing.assert_array_equal(design.sample.reward, data.y * unit)
    assert design.account.notes == ()
