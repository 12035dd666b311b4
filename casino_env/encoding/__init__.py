"""Actions and observations."""

from casino_env.encoding.encoding import ENCODING_VERSION, Encoding
from casino_env.encoding.layout import Field, Layout

__all__ = ["ENCODING_VERSION", "Encoding", "Field", "Layout"]
