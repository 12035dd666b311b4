"""A check of the private parts of numba that this package builds on."""

import numba


def require(owner: object, *names: str) -> None:
    """Fail loudly if numba has renamed something that we call or override.

    Otherwise an override would be passed over in silence, and every process would compile anew.
    """
    for name in names:
        if not hasattr(owner, name):
            kind = owner if isinstance(owner, type) else type(owner)
            raise unsupported(f"its {kind.__name__} has no {name}")


def unsupported(reason: str) -> ImportError:
    """The error for a numba that works otherwise than we expect."""
    return ImportError(
        f"casino-env does not work with numba {numba.__version__}: {reason}."
        " Install a version that casino-env's requirements allow"
    )
