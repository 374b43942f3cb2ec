"""Data flows one way, and numerical code knows nothing of frames or formulas."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ssitr"
LATER = {
    "design": ["nuisance", "inference", "linear", "fusion", "tree", "results", "api"],
    "nuisance": ["inference", "linear", "fusion", "tree", "results", "api"],
    "inference": ["linear", "fusion", "tree", "results", "api"],
    "linear": ["fusion", "tree", "results", "api"],
    "fusion": ["linear", "tree", "results", "api"],
    "tree": ["linear", "results", "api"],
    "results": ["api"],
}


def imports(layer):
    trees = (ast.parse(path.read_text("utf-8")) for path in (PACKAGE / layer).rglob("*.py"))
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LATER)
def test_no_layer_imports_a_later_one(layer):
    later = tuple(f"ssitr.{name}" for name in LATER[layer])
    assert [name for name in imports(layer) if name.startswith(later)] == []


@pytest.mark.parametrize("layer", ["nuisance", "inference", "linear", "fusion", "tree"])
def test_numerical_code_takes_arrays(layer):
    framed = {
        name for name in imports(layer) if name.startswith(("pandas", "formulaic", "ssitr.design"))
    }
    assert framed <= {"ssitr.design.sample"}


def test_importing_loads_no_heavy_library():
    code = "import sys, ssitr; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "rpy2", "sklearn", "statsmodels", "distributed"} & set(loaded)
