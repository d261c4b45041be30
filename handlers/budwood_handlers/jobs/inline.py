"""A queue in this process alone, for where there is no service."""

import time
from collections.abc import Callable

import sqlalchemy as sa

from budwood_handlers.jobs.attempt import attempt
from budwood_handlers.jobs.tasks import Job, Runtime, Task
from budwood_handlers.store import repositories


class InlineJobs:
    def __init__(self, database: sa.Engine, sleep: Callable[[float], None] = time.sleep) -> None:
        self._database, self._sleep = database, sleep
        self.waiting: list[Job] = []
        self.taken: list[Job] = []

    def enqueue(self, task: Task, key: object) -> None:
        job = Job.of(task, key)
        if repositories.find(self._database, task.repo.id):
            job.add_to(self._database)
        self.waiting.append(job)

    def run_next(self, runtime: Runtime, paid: bool) -> bool:
        """See the oldest quick or paid job to its end, and say whether there was one."""
        job = next((job for job in self.waiting if job.task.paid == paid), None)
        if job is None:
            return False
        if job not in self.taken:
            self.taken.append(job)
        self.waiting.remove(job)
        number = 0
        while (wait := attempt(runtime, job, number)) is not None:
            self._sleep(wait)
            number += 1
        return True
