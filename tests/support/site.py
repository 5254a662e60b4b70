"""Dagster, in a browser."""

import re

import dagster as dg

from tests.support.programs import eventually

# For anything that the daemon does. Each run starts an interpreter, on a machine that may be busy.
PATIENCE_SECONDS = 480


class Site:
    """Dagster's pages in one tab. It moves between them as their own links do, without loading the app again."""

    def __init__(self, page, instance, lab):
        self.page, self.instance, self.lab = page, instance, lab

    def go(self, path):
        move = "path => { history.pushState({}, '', path); dispatchEvent(new PopStateEvent('popstate', {state: {}})) }"
        # An asset's page keeps its selection while it stays open.
        self.page.evaluate(move, "/jobs")
        self.page.get_by_role("link", name="source_events_authorize").wait_for()
        self.page.evaluate(move, path)

    def partition(self, asset, key):
        self.go(f"/assets/{asset}?view=partitions&partition={key}")
        self.page.get_by_role("button", name=re.compile(r"historical events \([1-9]")).wait_for()

    def see(self, *texts):
        for text in texts:
            self.page.get_by_text(text).first.wait_for()
        return self.page.locator("body").inner_text()

    def ended(self, job):
        """Wait for the daemon to launch a job, and give its first run once that has ended."""
        ended = dg.RunsFilter(job_name=job, statuses=[dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE])

        def launched():
            return [run for run in self.instance.get_runs(ended) if run.remote_job_origin]

        return eventually(launched, f"a run of {job}", PATIENCE_SECONDS)[-1]
