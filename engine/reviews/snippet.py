"""A few lines of Python that reproduce an analysis."""

from collections.abc import Sequence

from engine.reviews.view import LAB, View

_LINE_LENGTH = 88


def python_snippet(view: View, files: Sequence[str] = ()) -> str:
    """A script that prints the comparison in `view`.

    `files` names the uploaded file and then the test file, if any, as Snapshot.files does. A Lab simulation is read
    from a file like an upload, so name the file that its rows are downloaded as.
    """
    # repr writes any text as one literal on one line, and users' text goes nowhere else in the script.
    if view.sample not in (None, LAB):
        arguments = [f"engine.load_sample({view.sample!r})"]
    else:
        arguments = [repr(files[0] if files else "simulation.csv" if view.sample else "table.csv")]
    arguments += [f"test={name!r}" for name in files[1:2]]
    arguments += [f"{name}={value!r}" for name, value in view.settings.to_dict().items()]
    call = f"result = engine.compare({', '.join(arguments)})"
    if len(call) > _LINE_LENGTH:
        call = "\n".join(["result = engine.compare(", *(f"    {argument}," for argument in arguments), ")"])
    return f"import engine\n\n{call}\nprint(result)\n"
