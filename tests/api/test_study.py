import inspect
import pydoc
import re

import pandas as pd
import pytest

import ssitr
from ssitr.api.study import Study

ENTRY_POINTS = [ssitr.fit, ssitr.fuse, ssitr.fit_tree, ssitr.effects, ssitr.evaluate]


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_help_documents_every_parameter_once(entry):
    parameters = inspect.signature(entry).parameters
    assert set(inspect.signature(Study).parameters) <= set(parameters)
    headings = re.findall(
        r"^    (\w[\w, ]*) : ", pydoc.plain(pydoc.render_doc(entry)), re.MULTILINE
    )
    assert sorted(", ".join(headings).split(", ")) == sorted(parameters)


@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_an_unknown_option_is_named_with_the_nearest_one(entry):
    arguments = ["y ~ a | x", pd.DataFrame(), "a"][: 2 + (entry is ssitr.evaluate)]
    with pytest.raises(ssitr.SsitrError, match=r"no option `clusters`. Did you mean `cluster`"):
        entry(*arguments, clusters="site")
