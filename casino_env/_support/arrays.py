"""The type of the arrays that pass between Python and the kernels."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
