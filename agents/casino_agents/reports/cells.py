from casino_agents.reports.results import spread as spread
