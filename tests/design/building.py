from ssitr.design import build
from ssitr.design.inputs import Inputs


def build_design(formula, data, kind="linear", balance=None, **options):
    return build.build_design(Inputs(formula, data, **options), kind, balance)
