import numpy as np

import engine
from engine.errors import setting
from engine.present.comparison import confusion_section, error_summary_section, metrics_section, roc_section
from engine.present.sections import titled
from engine.settings import SETTINGS
from tests.generate import probabilities
from tests.said import states


def test_every_figure_under_a_named_threshold_is_what_that_threshold_gives():
    frame = engine.load_sample("breast-cancer")
    result = engine.compare(frame, "diagnosis", positive="malignant", goal="cost", miss_cost=10, models=["lda"])
    flagged, ill = probabilities(result, "lda")[:, 1] > result.thresholds["lda"], frame.diagnosis == "malignant"
    caught, alarms = (flagged & ill).sum(), (flagged & ~ill).sum()
    (_, expected_alarms), (_, expected_caught) = result.to_dict()["models"]["lda"]["confusion"]
    assert (caught, alarms) != (expected_caught, expected_alarms)

    sentence = error_summary_section(result, "lda").blocks[0].words
    assert states(sentence, caught, 212, "malignant", alarms, 357)
    assert states(sentence, round(100 * expected_caught / 212, 1))
    assert confusion_section(result).blocks[0].figures[0].data[1].text[1::2] == (str(alarms), str(caught))
    dot = roc_section(result).blocks[0].figures[0].data[-1]
    np.testing.assert_allclose([dot.x[0], dot.y[0]], [alarms / 357, caught / 212])
    column = metrics_section(result).blocks[0].frame["LDA"]
    assert column["Specificity"] == f"{1 - alarms / 357:.1%}"
    assert column["Specificity\nto expect on new rows"].startswith(f"{1 - expected_alarms / 357:.1%}\n")


def test_a_threshold_set_by_hand_needs_no_second_figure():
    result = engine.compare(engine.load_sample("default"), "default", threshold=0.2, models=["lda"])
    assert not [row for row in metrics_section(result).blocks[0].frame.index if "new rows" in row]
    assert "new rows" not in error_summary_section(result, "lda").blocks[0].words


def test_a_section_that_is_refused_says_why_and_calls_a_setting_by_its_label():
    @titled("Title")
    def refused():
        raise engine.FourfoldError(f"Use fewer folds {setting('folds')}.")

    assert refused().blocks[0].words == f"Use fewer folds (see the setting '{SETTINGS['folds'].label}')."


def test_the_positive_class_comes_last_in_a_matrix_however_it_sorts():
    frame = engine.load_sample("default")[:3000]
    renamed = frame.assign(default=frame["default"].map({"Yes": "bad", "No": "good"}))
    first, second = (confusion_section(engine.compare(it, "default")).blocks[0].figures[0] for it in (frame, renamed))
    assert second.layout.xaxis.ticktext == ("good", "bad")
    assert second.data[1].text == first.data[1].text
