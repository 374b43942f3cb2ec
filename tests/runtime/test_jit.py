import os
import subprocess
import sys

import pytest

HELPER = """
from ssitr.runtime.jit import kernel

@kernel
def factor():
    return {}
"""
CALLER = """
import numpy as np
from ssitr.runtime.jit import kernel
from example.helper import factor

@kernel
def scaled(x):
    return factor() * x

@kernel
def slow(n):
    values = np.ones(2)
    for _ in range(n):
        values[0] = np.cos(values[0])
    return values, values
"""
SCALED = "from example.caller import scaled; print(scaled(1))"
COLLECTED = """
import contextlib, gc, numba
from ssitr.rules.tree.exact.two_levels import new_record

gc.{}()
for cost in (7, None):
    with contextlib.suppress(numba.TypingError):
        new_record(cost, 0, 0)
    print(gc.isenabled())
"""
INTERRUPTED = """
import _thread, threading
from example.caller import slow
from ssitr.runtime.pool import on_cores

slow(1)
try:
    with on_cores(1):
        threading.Timer(0.02, _thread.interrupt_main).start()
        for _ in range(100):
            slow(10**7)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "example").mkdir()
    (tmp_path / "example" / "caller.py").write_text(CALLER)

    def run(program, factor=2, **environment):
        (tmp_path / "example" / "helper.py").write_text(HELPER.format(factor))
        options = {"env": os.environ | environment, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, **options)
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_compiling_is_announced_once_and_then_cached(run, tmp_path):
    program = "import ssitr.rules.tree.exact.two_levels as m; print(m.new_record(7, 0, 0)[0])"
    first, second = (run(program, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("ssitr is compiling") == 1
    assert (second.stdout, second.stderr) == ("7\n", "")


def test_the_cache_follows_a_helper_in_another_file(run):
    assert [run(SCALED, factor).stdout for factor in (2, 30)] == ["2\n", "30\n"]


def test_an_install_with_no_writable_cache_works(run):
    only_the_unset_folder = "UserProvidedCacheLocator"
    done = run(SCALED, NUMBA_CACHE_LOCATOR_CLASSES=only_the_unset_folder, NUMBA_CACHE_DIR="")
    assert done.stdout == "2\n"


@pytest.mark.parametrize("switch", ["enable", "disable"])
def test_the_garbage_collector_is_left_as_it_was_even_if_compiling_fails(run, tmp_path, switch):
    done = run(COLLECTED.format(switch), NUMBA_CACHE_DIR=str(tmp_path))
    assert done.stdout.split() == [str(switch == "enable")] * 2


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt(run):
    assert run(INTERRUPTED).stdout == "interrupted\n"
