"""MLflow's server, with a start page that makes the comparison view the browser's own.

MLflow drops a saved view's columns on reload and Back, and keeps only those in the browser's
storage. That storage can be written only by a page from the same server.
"""

from mlflow.server import app as flask_app
from mlflow.server.fastapi_app import app

from harness.tracking.comparison_view import build_view
from harness.tracking.rendering import render_template

__all__ = ["app"]


@flask_app.route("/harness/<int:experiment_id>")
def render_start_page(experiment_id: int) -> str:
    """Return a page that stores the view, then opens the experiment's runs table."""
    return render_template("start.html", experiment_id=str(experiment_id), view=build_view())
