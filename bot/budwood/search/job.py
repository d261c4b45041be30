"""The search, as a job for the sandbox."""

from budwood.models.calls import Ask
from budwood.sandbox.protocol import Job
from budwood.search.terms import SearchResult, Terms


class SearchJob(Terms, Job[SearchResult]):
    job_name = "search"
    gives_best_so_far = True

    def perform(self, ask: Ask) -> SearchResult:
        from budwood.search.engine import search  # It imports GEPA, which the host has no use for.

        return search(self, ask)
