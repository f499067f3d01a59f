"""The tab on which columns matter."""

from engine.analysis import Result
from engine.present.models import importance_section
from ui import controls
from ui.models.shared import with_downloads
from ui.progress import progress_bar
from ui.workspace import Workspace


def tab(work: Workspace, result: Result) -> None:
    model = controls.model_choice(result)
    with progress_bar() as progress:
        importance = importance_section(result, model, work.memo, progress)
    with_downloads(importance, "importance", titled=False)
