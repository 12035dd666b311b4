"""Sphinx's settings. ``make docs`` builds the site, and writes the reference from the code."""

import sys
from pathlib import Path

import casino_env

sys.path.insert(0, str(Path(__file__).parent))

project = "casino-env"
release = casino_env.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "generate_reference"]
html_theme = "furo"
html_title = project
html_show_copyright = False
smartquotes = False
myst_heading_anchors = 4
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
toc_object_entries_show_parents = "hide"
