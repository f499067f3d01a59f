import engine
from engine.present.credit import credit_section, stability_section
from engine.present.sections import Grid, Notes
from tests.generate import loans


def test_sections_say_why_they_do_not_apply():
    result = engine.compare(loans(classes=3), "late")
    assert "two classes" in credit_section(result).blocks[0].words
    assert "two cohorts" in stability_section(result, "lda").blocks[0].words


def test_stability_between_development_and_test():
    later = loans(600, seed=1)
    for shift, warned in ((0, False), (8000, True)):
        result = engine.compare(loans(1000), "late", test=later.assign(income=later["income"] + shift))
        blocks = list(stability_section(result, "qda").walk())
        readings = next(block for block in blocks if isinstance(block, Grid)).values["Finding"]
        assert isinstance(blocks[0], Notes) == warned
        assert (readings["income"], readings["ratio"]) == ("Large shift" if warned else "Stable", "Stable")
