from maketables import ETable
from statsmodels.iolib.summary2 import summary_col

from ssitr.results.storage import dumps, loads


def test_summary_col_takes_fitted_and_loaded_rules(results):
    rule = results["linear_rule"]
    counts = {"N": lambda fit: str(fit.nobs)}
    table = summary_col([rule, loads(dumps(rule))], stars=True, info_dict=counts).tables[0]
    assert table.loc["scale(age)"].tolist() == [f"{rule.params['scale(age)']:.4f}***"] * 2
    assert f"({rule.bse['scale(age)']:.4f})" in table.iloc[:, 0].tolist()
    assert table.loc["N"].tolist() == [str(rule.nobs)] * 2


def test_maketables_takes_fitted_and_loaded_rules(results):
    rule = results["linear_rule"]
    latex = ETable([rule, loads(dumps(rule))]).make(type="tex")
    for number in (f"{rule.params.iloc[1]:.3f}", f"{rule.bse.iloc[1]:.3f}", str(rule.nobs)):
        assert latex.count(number) >= 2
