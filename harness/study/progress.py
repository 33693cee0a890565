"""The console of a running study, and its progress bar."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from harness.execution.jobs import Job, JobResult

LOG_LINE_COUNT = 10


def make_console(quiet: bool = False) -> Console:
    """Return a console that never reads users' text as markup."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, quiet=quiet)


def show_progress(
    results: Iterable[JobResult], jobs: list[Job], console: Console
) -> Iterator[JobResult]:
    """Yield `results`, showing a bar in a terminal, or a line for each tenth in a log."""
    job_by_key = {job.key: job for job in jobs}
    total_cost = sum(job.cost for job in jobs)
    total_units = sum(job.unit_count for job in jobs)
    is_live = (console.is_terminal or console.is_jupyter) and not console.quiet
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    finished_cost = 0.0
    finished_units = 0
    logged_step = 0
    start = monotonic()
    with Progress(*columns, console=console, transient=True, disable=not is_live) as progress:
        task_id = progress.add_task(f"0/{total_units} units", total=total_cost)
        for result in results:
            finished_cost += job_by_key[result.key].cost
            finished_units += job_by_key[result.key].unit_count
            remaining_ratio = max(total_cost - finished_cost, 0) / finished_cost
            time_left = timedelta(seconds=round((monotonic() - start) * remaining_ratio))
            status = f"{finished_units}/{total_units} units, about {time_left} left"
            progress.update(task_id, completed=finished_cost, description=status)
            step = int(LOG_LINE_COUNT * finished_cost / total_cost)
            if not is_live and (step > logged_step or finished_units == total_units):
                console.print(status)
                logged_step = step
            yield result
