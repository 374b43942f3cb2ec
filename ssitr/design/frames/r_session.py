"""Reading the objects of an R that runs inside Python, through rpy2."""

from functools import cache
from importlib.resources import files
from typing import Any, NoReturn

import numpy as np

from ssitr.design.frames.r_values import decode
from ssitr.errors import SsitrError


def native(value: Any) -> Any:
    """Return an R object of rpy2's as its Python counterpart, and anything else as it is."""
    if not type(value).__module__.startswith("rpy2."):
        return value
    return decode(plain_form(value), _refuse_fit)


def plain_form(value: Any) -> Any:
    """Return an R object in the form that `decode` reads."""
    return read_node(_encoder()(value))


@cache
def r_interface() -> Any:
    """Return rpy2's low-level interface, with R started."""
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


def read_node(node: Any) -> Any:
    """Return R's lists, doubles, bytes and single strings as reticulate hands them over."""
    types = r_interface().RTYPES
    if node.typeof == types.VECSXP:
        items = [read_node(item) for item in node]
        return dict(zip(node.names, items, strict=True)) if "names" in node.list_attrs() else items
    if node.typeof == types.STRSXP:
        return node[0]
    if node.typeof == types.RAWSXP:  # rpy2 copies doubles in bulk, but bytes one by one.
        return read_node(r_interface().baseenv["as.double"](node)).astype(np.uint8).tobytes()
    if node.typeof != types.REALSXP:
        raise SsitrError("An object of reticulate's cannot be passed through rpy2.")
    return np.array(node.memoryview(), float) if len(node) else np.empty(0)


@cache
def _encoder() -> Any:
    """Load the R package's own encoder, which the wheel carries so that R need not have it."""
    source = (files("ssitr_encoder") / "encode.R").read_text()
    return r_interface().evalr(f"local({{\n{source}\nencode\n}}, new.env(parent = baseenv()))")


def _refuse_fit(identifier: str, saved: str | None) -> NoReturn:
    raise SsitrError("A fit made in R is no data. Convert it with ssitr.r.from_r first.")
