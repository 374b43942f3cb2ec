import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[2] / "r_bridge"


def run(command, folder, env):
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def needs_r():
    """Return a function that skips unless R has these packages."""
    if shutil.which("Rscript") is None:
        pytest.skip("the R tests need Rscript on the path")
    listing = ["Rscript", "-e", "cat(.packages(all.available = TRUE))"]
    installed = run(listing, None, None).split()

    def needs(*packages, reason="needs the R package"):
        if absent := [name for name in packages if name not in installed]:
            pytest.skip(f"{reason} {', '.join(absent)}")

    return needs


@pytest.fixture(scope="session")
def r_environment(needs_r, tmp_path_factory):
    """Return the variables under which R has this tree's package, and calls this Python."""
    needs_r("generics", "reticulate")
    library = tmp_path_factory.mktemp("library")
    run(["R", "CMD", "INSTALL", "--no-byte-compile", "-l", library, PACKAGE], library, None)
    libraries = os.pathsep.join(filter(None, [str(library), os.environ.get("R_LIBS")]))
    return os.environ | {"R_LIBS": libraries, "RETICULATE_PYTHON": sys.executable}


@pytest.fixture
def rscript(r_environment, tmp_path):
    """Return a function that runs R code in a new process, in `tmp_path`."""

    def rscript(code, **variables):
        (tmp_path / "script.R").write_text(f"library(ssitr)\n{code}", encoding="utf-8")
        return run(["Rscript", "script.R"], tmp_path, r_environment | variables)

    return rscript


@pytest.fixture
def under_rpy2(r_environment, tmp_path):
    """Return a function that runs a script of this folder in a new Python, which can load R."""
    from importlib.util import find_spec

    if find_spec("rpy2") is None:
        pytest.skip("the rpy2 tests need the extra `r`")
    home = Path(run(["R", "RHOME"], None, None).strip())
    # Conda's R needs its own C++ runtime, in place of the system's that pandas would load.
    paths = [str(home.parent), os.environ.get("LD_LIBRARY_PATH")]
    env = r_environment | {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, paths))}
    return lambda script: run([sys.executable, Path(__file__).with_name(script)], tmp_path, env)
