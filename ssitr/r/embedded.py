"""The rpy2 transport, for an R that runs inside Python."""

from functools import cache
from typing import Any

import numpy as np

from ssitr.design.frames.r_session import plain_form, r_interface, read_node
from ssitr.design.frames.r_values import decode
from ssitr.errors import SsitrError
from ssitr.r.bridge import respond
from ssitr.r.encode import encode
from ssitr.r.results import export, find_result


def activate() -> None:
    """Make the R package call this Python, so that R code under rpy2 needs no reticulate."""
    r_interface().baseenv["options"](**{"ssitr.transport": _transport()})


def to_r(result: Any) -> Any:
    """Return a result as the object that the R package gives, for all of its R methods.

    The parts that wait for first use are computed, so the object is whole after ``saveRDS``.
    It holds no patient rows, so R's ``predict`` needs `newdata`.
    """
    activate()
    rinterface = r_interface()
    if not rinterface.evalr('requireNamespace("ssitr", quietly = TRUE)')[0]:
        raise SsitrError(
            f"The R package ssitr is not installed in the R at {rinterface.evalr('R.home()')[0]}. "
            "Install it with `Rscript r_bridge/tools/install.R --r-only` in ssitr's source folder."
        )
    from rpy2.robjects import ListVector

    return ListVector(
        rinterface.evalr("ssitr:::decode")(_write(encode(export(result, complete=True))))
    )


def from_r(value: Any) -> Any:
    """Return an R data frame, matrix, vector, formula or ssitr fit as its Python counterpart.

    Missing values stay missing, and a factor keeps the order of its levels. The entry points
    call this themselves on the R objects that they are given.
    """
    activate()
    if not isinstance(value, r_interface().Sexp):
        raise SsitrError(
            f"A {type(value).__name__} is no R object; rpy2 may have converted it already. "
            "Fetch it with rpy2.rinterface.globalenv[name]."
        )
    return decode(plain_form(value), find_result)


@cache
def _transport() -> Any:
    """R keeps no Python function alive, so the cache does; and nothing may be raised into R."""

    def transport(*message: Any) -> Any:
        try:
            return _write(respond(*map(read_node, message)))
        except (SsitrError, KeyboardInterrupt) as error:
            return _write(encode({"error": str(error) or "The call was interrupted."}))

    return r_interface().rternalize(transport)


def _write(node: Any) -> Any:
    rinterface = r_interface()
    if isinstance(node, str):
        return rinterface.StrSexpVector([node])
    if isinstance(node, np.ndarray):
        return rinterface.FloatSexpVector.from_memoryview(node.data)
    if isinstance(node, bytearray):
        return rinterface.baseenv["as.raw"](_write(np.frombuffer(node, np.uint8).astype(float)))
    if isinstance(node, list):
        return rinterface.ListSexpVector([_write(item) for item in node])
    named = _write(list(node.values()))
    named.names = rinterface.StrSexpVector(list(node))
    return named
