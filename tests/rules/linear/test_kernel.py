import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from ssitr.rules.linear.kernel import smooth


def naive(index, values, weights, bandwidth):
    gaps = (index[:, None] - index[: len(values)]) / bandwidth
    return softmax(np.log(weights) - gaps**2 / 2, axis=1) @ values


@given(
    st.integers(0, 999), st.integers(1, 60), st.sampled_from([1e-3, 0.05, 0.3, 50]), st.booleans()
)
def test_the_precise_smoother_is_nadaraya_watson(seed, n, bandwidth, tied):
    rng = np.random.default_rng(seed)
    index = rng.standard_t(2, n + 80)
    problem = (
        index.round() if tied else index,
        rng.normal(size=n),
        rng.uniform(0.1, 2, n),
        bandwidth,
    )
    assert smooth(*problem, precise=True) == pytest.approx(naive(*problem), abs=1e-8)


def test_the_quick_smoother_is_close():
    rng = np.random.default_rng(0)
    problem = rng.normal(size=3000), rng.normal(size=1000), rng.exponential(size=1000), 0.15
    assert np.abs(smooth(*problem) - naive(*problem)).mean() < 0.01
