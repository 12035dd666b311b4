"""Results as files for people: HTML pages, charts and CSV, in which users' text stays text."""

from casino_agents.reports.text import printable as printable
