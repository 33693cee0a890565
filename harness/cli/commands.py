"""One function per command. `options` says which settings each takes as flags."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import harness
from harness.cli import output

INTERRUPTED_STATUS = 130

Tables = Annotated[
    list[str] | None,
    typer.Argument(metavar="TABLE...", help="Text tables, workbooks, Parquet, SPSS, Stata, SAS."),
]
Config = Annotated[Path | None, typer.Option(help="A study.toml. Flags override it.")]
Directory = Annotated[Path, typer.Argument(metavar="DIR", help="A results directory.")]
OutputPath = Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")]


def run_study(tables: Tables = None, config: Config = None, **settings: Any) -> None:
    """Tune and compare classifiers on held-out people. Run it again to resume."""
    try:
        results = harness.run(tables, config=config, **settings)
    except KeyboardInterrupt:
        print("Stopped. Finished units are kept: the same command resumes.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED_STATUS) from None
    if isinstance(results, harness.StudyComparison):
        output.print_comparison(results)
        raise typer.Exit(bool(results.problems))
    output.print_results(results)
    raise typer.Exit(output.get_exit_status(results))


def inspect_study(tables: Tables = None, config: Config = None, **settings: Any) -> None:
    """Show what a run would read and do, without training."""
    print(harness.inspect(tables, config=config, **settings))


def rebuild_report(directory: Directory, **settings: Any) -> None:
    """Rebuild the tables, the report and the MLflow runs, without training."""
    results = harness.report(directory, **settings)
    output.print_results(results)
    raise typer.Exit(output.get_exit_status(results))


def compare_studies(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Finished studies.")],
    out: OutputPath = Path("comparison"),
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: balanced_log_loss.")
    ] = None,
    **settings: Any,
) -> None:
    """Rank classifiers across finished studies, without training."""
    comparison = harness.compare_studies(directories, metric=metric, out=out, **settings)
    output.print_comparison(comparison)
    raise typer.Exit(bool(comparison.problems))


def open_ui(
    directory: Directory,
    port: Annotated[int | None, typer.Option(help="By default, any free port.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Open MLflow on the comparison, for this computer only."""
    import webbrowser

    from harness.tracking.mlflow_server import serve_ui

    with contextlib.suppress(KeyboardInterrupt), serve_ui(directory, port) as (address, server):
        print(f"MLflow is at {address}\nPress Ctrl-C to stop it.", flush=True)
        if browser:
            webbrowser.open(address)
        server.wait()


def list_plugins(**settings: Any) -> None:
    """List the installed classifiers, tasks, metrics and other plugins."""
    from harness.plugin_api.registry import discover_plugins

    output.print_plugins(discover_plugins(settings.get("plugin", ())))


def check_plugin(
    name: Annotated[str, typer.Argument(help="A classifier, metric or preprocessing step.")],
    **settings: Any,
) -> None:
    """Test that a classifier, metric or preprocessing step keeps the plugin contract."""
    from harness.conformance.runner import run_checks
    from harness.conformance.status import CheckStatus
    from harness.plugin_api.registry import discover_plugins

    registry = discover_plugins(settings.get("plugin", ()))
    families = ("classifiers", "metrics", "preprocessors")
    family = next((family for family in families if name in getattr(registry, family)), families[0])
    has_failed = False
    for result in run_checks(registry.get_record(family, name)):
        output.print_check_result(result)
        has_failed |= result.status is CheckStatus.FAILED
    raise typer.Exit(has_failed)


def predict_table(
    directory: Directory,
    tables: Annotated[list[str], typer.Argument(metavar="TABLE...", help="The new people.")],
    out: OutputPath = Path("predictions"),
    **settings: Any,
) -> None:
    """Score new people with a study's final models."""
    prediction = harness.predict(directory, list(tables), out=out, **settings)
    print(prediction)
    print(f"Predictions: {out / 'predictions.csv'}")
    if not prediction.validation.empty:
        print(f"Report: {out / 'report.html'}")
    raise typer.Exit(bool(prediction.problems))


COMMANDS: dict[str, Callable[..., None]] = {
    "run": run_study,
    "inspect": inspect_study,
    "report": rebuild_report,
    "compare": compare_studies,
    "ui": open_ui,
    "list": list_plugins,
    "check": check_plugin,
    "predict": predict_table,
}
