from casino_agents.reports.tournament import describe_cross_play as describe
from casino_agents.reports.tournament import write_cross_play_reports as write_reports

__all__ = ["describe", "write_reports"]
