"""Independent jobs, run in local processes or on a Ray cluster. For this package's own use.

::

    def play(seed):  # in a worker
        return evaluate(local_spec(spec), "greedy", seed=seed, workers=1).margin

    with Workers(count, ray=address) as workers:
        for done in workers.run(play, range(10), specs=[spec]):
            print(done.job, done.error or done.value)

A worker may be on another machine, and a job may run twice. So a job returns all that it makes,
files as bytes, and only the driver writes them.
"""

from casino_agents.jobs.parcel import local_spec as local_spec
from casino_agents.jobs.task import Done as Done
from casino_agents.jobs.task import JobFailed as JobFailed
from casino_agents.jobs.task import pickled as pickled
from casino_agents.jobs.workers import Workers as Workers

__all__: list[str] = []
