import engine
from engine.present.boundaries import headline, picture


def test_the_headline_counts_the_rows_on_which_the_models_agree():
    axes = ["sepal_length", "sepal_width"]
    result = engine.compare(engine.load_sample("iris"), "species", features=axes)
    agreed = (result.predictions().filter(like="_predicted").nunique(axis=1) == 1).sum()
    assert 100 < agreed < 150
    assert f"{agreed} of the 150" in headline(result, picture(result, "refit", axes)).headline
