from casino_agents.reports.results import cautions as cautions
