import pytest

from engine.present import Answer
from engine.present.review import review_section, who
from engine.reviews import Review, Signature
from engine.reviews.records import SignOff
from tests.reviews.examples import START, decision, snapshot

SIGNED = Signature(account="a", address="auditor@example.org")


def test_a_typed_name_cannot_read_as_a_signed_one():
    signed = who("Auditor", SIGNED)
    others = [who(signed, None), who("Auditor", SIGNED.replace(copied=True)), who("Auditor", Signature(account="a"))]
    assert "auditor@example.org" in signed
    assert not any(other.endswith(signed.removeprefix("Auditor")) for other in others)


@pytest.mark.parametrize(("approved", "word"), [(True, "Approved"), (False, "Sent back")])
def test_the_latest_decision_says_who_answered_it_and_when(approved, word):
    answer = SignOff(name="Auditor", signature=SIGNED, approved=approved, note="Few cases", created=START)
    review = Review(snapshot(), "file", decisions=(decision(model="qda"), decision().replace(sign_offs=[answer])))
    (shown,) = (block for block in review_section(review).walk() if isinstance(block, Answer))
    assert shown.headline.startswith(f"{word}: Use LDA")
    assert all(part in shown.detail for part in (f"{word} by Auditor", "1 Mar 2026, 09:30", "Few cases"))
