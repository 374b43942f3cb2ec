import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    rng, n = np.random.default_rng(0), 120
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "a": np.arange(n) % 2,
            "x": rng.uniform(1, 9, n),
            "z": rng.normal(size=n),
            "k": rng.integers(1, 5, n),
            "g": rng.choice(["lo", "mid", "hi"], n),
            "h": rng.choice(["f", "m"], n),
        }
    )
