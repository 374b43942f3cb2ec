import os
import subprocess
import sys

SMOOTH = """
import numpy as np
from ssitr.rules.linear.kernel import smooth
print(smooth(np.zeros(2), np.array([1.0, 3.0]), np.ones(2), 1.0, precise=True))
"""


def run(**environment):
    command = [sys.executable, "-c", SMOOTH]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_compiling_is_announced_once_and_then_cached(tmp_path):
    first, second = (run(NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("ssitr is compiling") == 1
    assert (second.stdout, second.stderr) == ("[2. 2.]\n", "")


def test_an_install_with_no_writable_cache_works():
    only_the_unset_folder = "UserProvidedCacheLocator"
    done = run(NUMBA_CACHE_LOCATOR_CLASSES=only_the_unset_folder, NUMBA_CACHE_DIR="")
    assert done.stdout == "[2. 2.]\n"
    assert "ssitr is compiling" in done.stderr
