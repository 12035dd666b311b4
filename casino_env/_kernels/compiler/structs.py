"""Structs: numpy's structured types, declared as classes so that mypy knows their fields.

Nothing is an instance of such a class. ``struct_type`` turns it into the numpy type, and an element
of an array of that type has the fields as attributes, compiled or not.
"""

import inspect
from collections.abc import Iterable
from typing import Annotated, Any, TypeAlias

import numpy as np

Int8: TypeAlias = Annotated[int, np.int8]
Int16: TypeAlias = Annotated[int, np.int16]
Int32: TypeAlias = Annotated[int, np.int32]
Int64: TypeAlias = Annotated[int, np.int64]
Float64: TypeAlias = Annotated[float, np.float64]
# A field of several numbers is written Annotated[Array, np.int64, its shape].


def struct_type(declared: type, more: Iterable[tuple[Any, ...]] = ()) -> np.dtype[Any]:
    """The numpy type with a class's fields, and then ``more``, given in numpy's own form."""
    annotations = inspect.get_annotations(declared).items()
    fields = [*((name, *kind.__metadata__) for name, kind in annotations), *more]
    assert not any(hasattr(np.record, name) for name, *_ in fields), "numpy's method would hide it"
    return np.dtype((np.record, np.dtype(fields, align=True)))
