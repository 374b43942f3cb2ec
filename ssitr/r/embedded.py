"""The rpy2 transport, for an R that runs inside Python."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from ssitr.errors import SsitrError
from ssitr.r.bridge import respond
from ssitr.r.decode import decode
from ssitr.r.encode import encode
from ssitr.r.results import export, find_result


def activate() -> None:
    """Make the R package call this Python, so that R code under rpy2 needs no reticulate."""
    _rinterface().baseenv["options"](**{"ssitr.transport": _transport()})


def to_r(result: Any) -> Any:
    """Return a result as the object that the R package gives, for all of its R methods.

    The parts that wait for first use are computed, so the object is whole after ``saveRDS``.
    It holds no patient rows, so R's ``predict`` needs `newdata`.
    """
    activate()
    rinterface = _rinterface()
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
    if not isinstance(value, _rinterface().Sexp):
        raise SsitrError(
            f"A {type(value).__name__} is no R object; rpy2 may have converted it already. "
            "Fetch it with rpy2.rinterface.globalenv[name]."
        )
    return decode(_read(_encoder()(value)), find_result)


@cache
def _rinterface() -> Any:
    try:
        from rpy2 import rinterface
    except ImportError as error:
        raise SsitrError(
            "This needs rpy2. Install R, then `pip install '.[r]'` in ssitr's source folder."
        ) from error
    except (OSError, RuntimeError, ValueError) as error:
        raise SsitrError(
            f"rpy2 cannot load R: {error}. Put R on PATH. With conda's R, also put its "
            "environment's lib folder on LD_LIBRARY_PATH before starting Python."
        ) from error
    rinterface.initr()
    return rinterface


@cache
def _transport() -> Any:
    """R keeps no Python function alive, so the cache does; and nothing may be raised into R."""

    def transport(*message: Any) -> Any:
        try:
            return _write(respond(*map(_read, message)))
        except (SsitrError, KeyboardInterrupt) as error:
            return _write(encode({"error": str(error) or "The call was interrupted."}))

    return _rinterface().rternalize(transport)


@cache
def _encoder() -> Any:
    """Load the R package's own encoder, which the wheel carries so that R need not have it."""
    source = files("ssitr.r").joinpath("encode.R").read_text()
    return _rinterface().evalr(f"local({{\n{source}\nencode\n}}, new.env(parent = baseenv()))")


def _read(node: Any) -> Any:
    """Return R's lists, doubles, bytes and single strings as reticulate hands them over."""
    types = _rinterface().RTYPES
    if node.typeof == types.VECSXP:
        items = [_read(item) for item in node]
        return dict(zip(node.names, items, strict=True)) if "names" in node.list_attrs() else items
    if node.typeof == types.STRSXP:
        return node[0]
    if node.typeof == types.RAWSXP:  # rpy2 copies doubles in bulk, but bytes one by one.
        return _read(_rinterface().baseenv["as.double"](node)).astype(np.uint8).tobytes()
    if node.typeof != types.REALSXP:
        raise SsitrError("An object of reticulate's cannot be passed through rpy2.")
    return np.array(node.memoryview(), float) if len(node) else np.empty(0)


def _write(node: Any) -> Any:
    rinterface = _rinterface()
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
