"""The Data page's list of columns that are known only afterwards."""

import re

from tests.app import checked, go_to, open_page, upload, words
from tests.generate import loans
from tests.ui.reviewing import press


def aucs(app):
    return [float(found) for found in re.findall(r" is ([01]\.\d{3})\.", words(app))]


def features(app):
    return [feature.name for feature in app.session_state.workspace.design().features]


def test_ticking_suspects_leaves_them_out_and_unticking_restores_them():
    frame = loans(600)
    late = frame.late == "yes"
    frame = frame.assign(recovered=(late * frame.index % 7).astype(float), agent=frame.region.where(late))
    frame["late"] = frame.pop("late")
    app = upload(open_page("data"), "book.csv", frame.to_csv(index=False).encode())
    work, everything = app.session_state.workspace, features(app)
    assert {box.key for box in app.main.checkbox} >= {"afterwards.recovered", "afterwards.agent"}
    with_them, without = aucs(app)
    assert with_them > 0.95 > 0.85 > without

    checked(app.checkbox("afterwards.agent").check().run())
    assert (work.settings.exclude, aucs(app)[:2]) == (("agent",), [with_them, without])
    assert round(work.comparison().scored["logistic"].auc_within_folds, 3) == aucs(app)[2] > without
    press(app, "Leave out all 2")
    assert features(app) == ["income", "ratio", "region"]
    assert round(work.comparison().scored["logistic"].auc_within_folds, 3) == without

    checked(app.multiselect("never features").select("ratio").run())
    assert features(app) == ["income", "region"]
    checked(app.multiselect("never features").unselect("ratio").run())
    for name in ("agent", "recovered"):
        checked(app.checkbox(f"afterwards.{name}").uncheck().run())
    assert (features(app), aucs(app)) == (everything, [with_them, without])


def test_a_warning_on_compare_leaves_its_column_out_in_one_click():
    frame = loans(600).assign(written_off=lambda it: it.late.map({"yes": "lost", "no": "paid"}))
    frame["late"] = frame.pop("late")
    app = go_to(upload(open_page("data"), "book.csv", frame.to_csv(index=False).encode()), "compare")
    press(app, "Leave it out")
    assert app.session_state.workspace.settings.exclude == ("written_off",)
    assert not app.main.warning
