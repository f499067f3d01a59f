"""Which of two labels is taken as the event."""

import numpy as np
import pytest

import engine
from engine.features.positive import positive_class
from engine.settings import Settings
from tests.generate import loans

# The event comes first.
EVIDENT = """Yes|No; Y|N; TRUE|FALSE; 1|0; +|-; J|N; 1 - Yes|0 - No; HIV positive|HIV negative; Detected|Not detected
Ja|Nein; Oui|Non; Sí|No; Sim|Não; Tak|Nie; Да|Нет; Evet|Hayır; Ya|Tidak
예|아니오; 양성|음성; はい|いいえ; 是|否; 阳性|阴性
Bad|Good; Bad risk|Good risk; High risk|Low risk; Charged Off|Fully Paid; Default|Current; Dead|Alive; Died|Survived
Malignant|Benign; 악성|양성; 불량|우량; 장기연체|정상상환
사망|생존; 违约|正常; schlecht|gut; Décédé|Vivant; Fallecido|Vivo
Parkinson's|Healthy; AD|Control; Fail|Pass; Attrited Customer|Existing Customer; Fraud|Legitimate; spam|ham
Default|No default; Smoker|Non-smoker; smoker|nonsmoker; ckd|notckd; recurrence-events|no-recurrence-events
Disease|Disease-free; Stroke|Never had one; Ausfall|Kein Ausfall; Récidive|Sans récidive
흡연|비흡연; 재발|재발 없음; 感染|未感染
Not paid|Paid; Unpaid|Paid; Did not survive|Survived; Abnormal|Normal; No-show|Show; Current|Never
미상환|상환; 불합격|합격; Complaint|None"""
OPEN = "A|B; 1|2; Male|Female; Up|Down; Left|Right; No. 1|No. 2; Inpatient|Outpatient; Dead|Sick"


def pairs(text):
    return [pair.strip().split("|") for pair in text.replace("\n", ";").split(";")]


def taken(labels, counts, **settings):
    classes = sorted(labels)
    sizes = np.array([counts[labels.index(label)] for label in classes])
    return classes[positive_class(classes, sizes, Settings(**settings)).place]


@pytest.mark.parametrize("labels", pairs(EVIDENT), ids="|".join)
def test_the_event_is_taken_however_common_it_is(labels):
    assert taken(labels, [90, 10]) == taken(labels, [10, 90]) == labels[0]


@pytest.mark.parametrize("labels", pairs(OPEN), ids="|".join)
def test_labels_that_say_nothing_leave_it_to_the_rarer(labels):
    assert [taken(labels, [10, 90]), taken(labels, [90, 10])] == labels


def test_a_choice_and_the_first_defaults_come_before_the_words():
    assert taken(["Bad", "Good"], [90, 10], positive="good") == "Good"
    assert taken(["Bad", "Good"], [90, 10], defaults_version=1) == "Good"
    assert taken(["Yes", "No"], [90, 10], defaults_version=1) == "Yes"


def test_each_way_of_choosing_gives_its_own_reason_in_the_text_and_the_json():
    frame, reasons = loans(), set()
    for labels, named in [("ab", None), ("ab", "a"), ("yn", None), (["Bad", "Good"], None), (["X", "No X"], None)]:
        late = frame.late.map(dict(zip(["no", "yes"], labels, strict=True)))
        result = engine.compare(frame.assign(late=late), "late", positive=named, models=["lda"])
        reasons.add(reason := result.to_dict()["positive_reason"])
        assert reason in " ".join(str(result).split())
    assert len(reasons) == 5
