"""A model's complete equation, to read or to download."""

from engine.analysis.fitted import FullFit
from engine.analysis.result import Result
from engine.errors import quoted
from engine.present.equation.formulas import equation
from engine.present.equation.inputs import example_row
from engine.present.sections import Blocks, Caption, Code, titled

_LONGEST_SHOWN = 6000
_CROWDED = 300
_ELSEWHERE = (
    "To use it, download it as a spreadsheet with live formulas from the Models page, under 'What each learned'. To "
    "score a whole file, save the model and use the Predict page or 'fourfold predict'."
)


def equation_text(result: Result, fit: FullFit, by_name: bool = True, blanks: bool = False) -> str:
    return equation(fit, result.focus, by_name, blanks).text()


def equation_workbook(result: Result, fit: FullFit) -> bytes:
    sheet = equation(fit, result.focus, by_name=False, blanks=True)
    return sheet.workbook(example_row(fit), input_notes(result, fit))


@titled("The complete equation")
def equation_section(
    result: Result, fit: FullFit, by_name: bool = True, blanks: bool = False, on_paper: bool = False
) -> Blocks:
    """If the model has no equation, this is nothing but a caption that says why."""
    text = equation_text(result, fit, by_name, blanks)
    if on_paper and len(text) > _LONGEST_SHOWN:
        return [f"The equation is too long to print. {_ELSEWHERE}"]
    for_the_record = on_paper and len(text) > _CROWDED and f"The equation is given here for the record. {_ELSEWHERE}"
    shown: Code | str = Code(text.replace("\n", "\n\n") if len(text) > _CROWDED else text)
    if len(text) > _LONGEST_SHOWN:
        shown = f"This equation has {len(text):,} characters, too many to read here. Its downloads hold all of it."
    reading = [
        "The equation gives the model's probabilities to four decimals.",
        'A test such as (A2="Yes") counts as 1 when true and 0 when false.',
        *["Each class's score leaves out a part that all classes share."] * ("Score of" in text),
        *input_notes(result, fit),
    ]
    return [for_the_record or None, shown, Caption(" ".join(reading))]


def input_notes(result: Result, fit: FullFit) -> list[str]:
    """What someone who types values into the equation has to know."""
    notes = [percent_note(result, fit)]
    if any(feature.has_other for feature in fit.inputs):
        notes.append("Any level that is not listed counts as '(other)'.")
    return list(filter(None, notes))


def percent_note(result: Result, fit: FullFit) -> str:
    table = result.prepared.design.train.table
    names = [one.name for one in fit.inputs if not one.column.levels and table.format(one.name).percent]
    if not names:
        return ""
    are = "is a percentage, and enters" if len(names) == 1 else "are percentages, and enter"
    return f"{quoted(names)} {are} as a fraction: 36% is 0.36."
