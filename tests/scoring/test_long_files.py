"""A long text file is scored a part at a time, and gets the scores that it would get whole."""

import io

import numpy as np
import pandas as pd
import pytest

import engine
from engine.errors import FourfoldError
from engine.scoring import ScoringRun
from engine.settings import Settings
from engine.tables import passthrough
from engine.tables.files import delimited

RANDOM = np.random.default_rng(0)
DAYS = pd.Series(pd.date_range("2021-01-01", periods=600)).sample(4000, replace=True, random_state=0)
ROWS = pd.DataFrame(
    {
        "amount": RANDOM.normal(50, 9, 4000).round(2),
        "age": RANDOM.normal(40, 9, 4000).round(1),
        "kind": RANDOM.choice(["a", 'b, "c"', "d\ne"], 4000),
        "opened": DAYS.to_numpy(),
        "bad": RANDOM.choice(["no", "yes"], 4000),
    }
)


@pytest.fixture
def scored(tmp_path, monkeypatch):
    """Gives the CSV, and the rows of each part."""
    result = engine.compare(ROWS, "bad", models=["lda"], features=list(ROWS)[:4], validation="train")
    saved, sizes, assemble = engine.FittedModel.from_comparison(result).contents, [], passthrough.assemble
    monkeypatch.setattr(passthrough, "assemble", lambda *given: sizes.append(len(it := assemble(*given))) or it)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2**13)

    def run(text, part_bytes, **options):
        sizes.clear()
        monkeypatch.setattr(delimited, "PART_BYTES", part_bytes)
        (tmp_path / "rows.csv").write_bytes(text.encode())
        csv = b"".join(ScoringRun(saved, tmp_path / "rows.csv", Settings(**options), 2).csv())
        return pd.read_csv(io.BytesIO(csv)), list(sizes)

    return run


def by_day(ascending):
    return ROWS.sort_values("opened", key=lambda it: it.dt.day, ascending=ascending).to_csv(
        index=False, date_format="%d/%m/%Y"
    )


@pytest.mark.parametrize(
    "text",
    [
        "Loans by month\n\n" + ROWS.to_csv(index=False).replace(",no\n", ",no\n\n", 900),
        ROWS.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        ROWS.to_csv(index=False) + f"{ROWS['amount'].sum():.2f},{ROWS['age'].sum():.1f},,,\n",
        by_day(ascending=False),
    ],
    ids=["title and gaps", "decimal commas", "unlabelled total", "dates that only the top settles"],
)
def test_parts_give_what_the_whole_gives(scored, text):
    (whole, one), (in_parts, sizes) = scored(text, 2**25), scored(text, 2**15)
    assert (len(whole), len(one)) == (4000, 1)
    assert max(sizes) < 2000
    pd.testing.assert_frame_equal(in_parts, whole, rtol=1e-12)


def test_dates_that_a_later_part_shows_to_have_been_misread_are_refused(scored):
    text = by_day(ascending=True)
    with pytest.raises(FourfoldError, match="'opened'"):
        scored(text, 2**15)
    pd.testing.assert_frame_equal(scored(text, 2**15, date_order="day")[0], scored(text, 2**25)[0], rtol=1e-12)
