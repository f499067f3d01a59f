"""What is on the screen, as a snapshot."""

from engine.lab import PRESETS
from engine.present.review import headline_of
from engine.sharing import LAB, MAX_LENGTHS, Snapshot
from ui.lab.source import on_screen
from ui.review.opening import open_view
from ui.review.state import open_review_of
from ui.workspace import Workspace


def subject_of(work: Workspace) -> Workspace:
    """The workspace that Share is about. The Lab shows its own simulation, and not the visitor's table."""
    if work.last_page != "lab":
        return work
    lab = Workspace()
    open_view(lab, on_screen(work.controls))
    return lab


def usual_title(work: Workspace) -> str:
    if work.source.sample == LAB and work.last_page == "lab":
        return f"Lab: {PRESETS.get(work.controls.get('lab.preset', ''), next(iter(PRESETS.values()))).title}"
    return f"Predicting '{work.comparison().target}' in {work.source.name}"[: MAX_LENGTHS["title"]]


def snapshot_of(work: Workspace, title: str, summary: str = "", author: str = "") -> Snapshot:
    result, view = work.comparison(), work.view()
    files = [source for source in (work.source, work.test) if source and view.sample is None]
    digests = [source.digest for source in files if source.is_file]
    if files and not digests and (opened := open_review_of(work)) and work.test is opened.test:
        digests = list(opened.review.snapshot.fingerprints)  # the files behind a shared table
    controls = {name: value for name, value in view.controls if not name.startswith("review.")}
    return Snapshot(
        title=title,
        view=view.replace(settings=view.settings.replace(target=result.target), controls=controls),
        headline=headline_of(result),
        summary=summary,
        author=author,
        files=tuple(source.name for source in files),
        fingerprints=tuple(digests) if len(digests) == len(files) else (),
    )
