"""Open a view, a stored review or a bundle in a workspace, keep it current, and take a snapshot of a workspace."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from engine.errors import FourfoldError
from engine.lab import PRESETS
from engine.present.review import headline_of
from engine.reviews import LAB, MAX_LENGTHS, Review, Snapshot, StoredLink, VersionGoneError, View, read_bundle
from ui import sources
from ui.browser import browser_id
from ui.kept import KEPT, KeptWork
from ui.lab import on_screen, preset_name, simulated
from ui.replacing import replace_table
from ui.review.account import store
from ui.review.state import OpenReview, StoredReview, open_review_of, session
from ui.sources import Source, Upload
from ui.workspace import Workspace, forget_table


def open_view(work: Workspace, view: View, source: Source | None = None, test: Source | None = None) -> None:
    """Without a `source`, the view names its own table."""
    source = source or (simulated(dict(view.controls)) if view.sample == LAB else sources.bundled(str(view.sample)))
    work.open(source, view.settings, test)
    work.controls = dict(view.controls)
    work.last_page = work.last_page if view.page == "review" else view.page


def open_stored(work: Workspace, link: StoredLink) -> None:
    stored, session().notice = StoredReview(link, store()), None
    if link.secret:
        if not stored.store.is_author(link.token, link.secret):
            raise FourfoldError(
                "The author's part of this link does not belong to this review. Ask for the link again."
            )
        with suppress(FourfoldError):  # a database that takes no writes can still be read
            stored.store.remember_author(link.token, link.secret)
    try:
        review = stored.read()
    except VersionGoneError as error:
        session().notice = f"{error.text} This is the newest, version {error.newest}."
        stored.link = StoredLink(link.token, link.secret, error.newest)
        review = stored.read()
    opened = OpenReview(review, stored, review.snapshot.view.settings)
    load = partial(stored.store.tables, link.token, review.number)
    count = len(review.digest.split("+")) if review.digest else 0
    found = _sources(review.snapshot, f"stored {review.digest}", count, load, opened.require_data)
    show_review(work, opened, found or _uploaded_copies(work, review))


def switch_to_review(work: Workspace, link: StoredLink, what: str) -> None:
    """For a button: open a review or another version, after asking if that would close an upload."""

    def turn() -> None:
        tab = {name: value for name, value in work.controls.items() if name == "review.tab" and value != "mine"}
        open_stored(work, link)
        work.controls |= tab

    replace_table(work, what, turn)


def switch_to_bundle(work: Workspace, file: Upload) -> None:
    replace_table(work, f"the review in {file.name}", partial(_open_bundle, work, file))


def _open_bundle(work: Workspace, file: Upload) -> None:
    bundle, session().notice = read_bundle(file.data()), None
    tables = [table for table in (bundle.table, bundle.test) if table is not None]
    review = Review(bundle.snapshot, bundle.data, comments=bundle.comments, decisions=bundle.decisions)
    found = _sources(bundle.snapshot, f"bundle {file.digest}", len(tables), lambda: tables)
    opened = OpenReview(review, None, bundle.snapshot.view.settings, bundle=bundle)
    show_review(work, opened, found or _uploaded_copies(work, review))
    session().to_review_page = True


def _sources(
    snapshot: Snapshot, key: str, count: int, load: Callable[[], Sequence[Any]], check: Callable[[], None] | None = None
) -> list[Source]:
    def source(place: int) -> Source:
        name = [*snapshot.files, "Shared table", "Shared table"][place]
        return sources.shared(name, f"{key} {place}", lambda: load()[place], check)

    return [source(place) for place in range(count)]


def _uploaded_copies(work: Workspace, review: Review) -> list[Source]:
    """The files that a review of settings only asks for, if this browser has uploaded them already."""
    held: list[Workspace | KeptWork] = [work, *KEPT.of_browser(browser_id()).values()]
    files = {file.digest: file for each in held for file in (each.source, each.applied.test) if file and file.is_file}
    wanted = review.snapshot.fingerprints if review.data == "file" else ()
    return [files[digest] for digest in wanted] if files.keys() >= set(wanted) else []


def show_review(work: Workspace, opened: OpenReview, found: list[Source]) -> None:
    """`found` holds the table and any test table, or nothing if the review names a sample or lacks its data."""
    if found or opened.review.data == "sample":
        open_view(work, opened.review.snapshot.view, *found)
        opened.source, opened.test = work.source, work.test
        if opened.stored and (link := opened.stored.link).controls is not None:
            restore(work, opened, View(work.last_page, link.settings or opened.settings, link.controls))
    elif work.source.check:  # another review's table, which nothing would watch over any longer
        work.discard()
    session().opened = opened


def restore(work: Workspace, opened: OpenReview, view: View) -> None:
    """Return to a view of the open review's table."""
    work.set_exactly(opened.for_own_copy(view.settings), opened.test)
    work.controls = dict(view.controls)


def refresh_open_review(work: Workspace) -> None:
    """Take in others' comments, a deletion, and the withdrawal of access."""
    opened = open_review_of(work)
    if opened is None or (stored := opened.stored) is None:
        return
    earlier, stored.store = stored.store, store()
    is_new_visitor = earlier.visitor != stored.store.visitor  # the browser's own name arrives after the first run
    if is_new_visitor and stored.link.secret:
        with suppress(FourfoldError):
            stored.store.remember_author(stored.link.token, stored.link.secret)
    opened.refresh(now=is_new_visitor)
    if stored.access_error:
        close(work)
        if not isinstance(stored.access_error, VersionGoneError):
            raise stored.access_error
        open_stored(work, stored.link)
    elif opened.review.data_gone and opened.has_shared_table:
        close(work)
        session().opened = replace(opened, source=None, test=None)
    elif opened.source is None and opened.review.data == "stored":
        open_stored(work, stored.link)
    elif opened.source is None and (found := _uploaded_copies(work, opened.review)):
        show_review(work, opened, found)


def close(work: Workspace) -> None:
    """Leave the review. Its data goes too, unless the visitor brought the table themselves."""
    opened, session().opened = open_review_of(work), None
    if opened and opened.review.digest:
        forget_table(f"stored {opened.review.digest} 0")
    if work.source.check:
        work.discard()


def workspace_to_share(work: Workspace) -> Workspace:
    """The workspace that Share is about. The Lab shows its own simulation, and not the visitor's table."""
    if work.last_page != "lab":
        return work
    lab = Workspace()
    open_view(lab, on_screen(work.controls))
    return lab


def default_title(work: Workspace) -> str:
    if work.source.sample == LAB and work.last_page == "lab":
        return f"Lab: {PRESETS[preset_name(work.controls)].title}"
    return f"Predicting '{work.comparison().target}' in {work.source.label(work.table())}"[: MAX_LENGTHS["title"]]


def snapshot_of(work: Workspace, title: str, summary: str = "", author: str = "") -> Snapshot:
    result, view = work.comparison(), work.view()
    files = work.sources if view.sample is None else []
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
