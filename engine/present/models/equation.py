"""A model's complete equation, on a page or in the report."""

from engine.analysis.fitted import FullFit
from engine.analysis.result import Result
from engine.present.sections import Blocks, Caption, Code, titled
from engine.scoring.equation import equation_text, input_notes, needed_features

_LONGEST_SHOWN = 6000
_CROWDED = 300
_ELSEWHERE = (
    "To use it, download the model from the Predict page as a spreadsheet with live formulas, SQL or Python. To score "
    "a whole file, use that page or 'fourfold predict'."
)


@titled("The complete equation")
def equation_section(
    result: Result, fit: FullFit, by_name: bool = True, blanks: bool = False, on_paper: bool = False
) -> Blocks:
    """If the model has no equation, this is nothing but a caption that says why."""
    needed_features(fit)  # which refuses a model that is too large even to download
    may_fit = fit.classifier.stored_numbers < _LONGEST_SHOWN / 2
    text = equation_text(result, fit, by_name, blanks) if may_fit else ""
    readable = 0 < len(text) <= _LONGEST_SHOWN
    if on_paper and not readable:
        return [f"The equation is too long to print. {_ELSEWHERE}"]
    for_the_record = on_paper and len(text) > _CROWDED and f"The equation is given here for the record. {_ELSEWHERE}"
    shown: Code | str = Code(text.replace("\n", "\n\n") if len(text) > _CROWDED else text)
    if not readable:
        shown = "This equation is too long to read here. Its downloads hold all of it."
    reading = [
        "The equation gives the model's probabilities to four decimals.",
        'A test such as (A2="Yes") counts as 1 when true and 0 when false.',
        *["Each class's score leaves out a part that all classes share."] * ("Score of" in text),
        *input_notes(result, fit),
    ]
    return [for_the_record or None, shown, Caption(" ".join(reading))]
