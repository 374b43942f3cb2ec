"""Data flows one way, and numerical code knows nothing of frames or formulas."""

import ast
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ssitr"
LAYERS = ["runtime", "design", "models", "scores", "rules", "evaluation", "results", "api", "r"]


def imports(layer):
    trees = (ast.parse(path.read_text("utf-8")) for path in (PACKAGE / layer).rglob("*.py"))
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_imports_a_later_one(layer):
    later = tuple(f"ssitr.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    assert [name for name in imports(layer) if f"{name}.".startswith(later)] == []


@pytest.mark.parametrize("layer", ["models", "scores", "rules", "evaluation"])
def test_numerical_code_takes_arrays(layer):
    framed = {
        name for name in imports(layer) if name.startswith(("pandas", "formulaic", "ssitr.design"))
    }
    assert framed <= {"ssitr.design.sample"}


def test_importing_loads_no_heavy_library():
    code = "import sys, ssitr; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "rpy2", "sklearn", "statsmodels", "distributed"} & set(loaded)


def test_no_two_classes_share_a_name():
    paths = (path for layer in LAYERS[:-1] for path in (PACKAGE / layer).rglob("*.py"))
    nodes = (node for path in paths for node in ast.parse(path.read_text("utf-8")).body)
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
