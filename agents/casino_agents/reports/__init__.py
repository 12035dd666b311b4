"""Results as HTML pages, Markdown, charts and CSV, in which users' text stays text."""

from casino_agents.reports.text import printable as printable
