"""Where the report bears on the TRIPOD+AI checklist (Collins and others, BMJ 2024;385:e078378), and where it cannot."""

from collections.abc import Mapping

import pandas as pd

from engine.present.sections import Caption, Grid, Section

# By the key of a chapter: the checklist's items, and what the chapter gives towards them.
ANSWERED = {
    "data": ("11, 20a, 20b, 20c, 21", "Rows left out, blanks, characteristics, and the events in each cohort"),
    "methods": ("7, 11, 12a, 12b, 12c, 12e, 12g, 13", "Preparation, blanks, partition, model building and measures"),
    "model": ("22", "What is needed to compute a prediction"),
    "discrimination": ("23a", "Ranking, with intervals"),
    "calibration": ("23a", "Agreement of probabilities with outcomes, with intervals"),
    "threshold": ("15, 23a", "The output, how the threshold was set, and its net benefit"),
    "subgroups": ("14, 23a, 23b", "Performance in each subgroup, with intervals"),
    "stability": ("12c, 20c", "Optimism, and how far the test rows have moved"),
    "limits": ("26, 27a", "The limits that the data show, and what happens to a blank in use"),
    "reproduction": ("18f", "The settings and the command"),
}
_FOR_THE_AUTHOR = {
    "1, 2": "A title and an abstract",
    "3a, 3b, 3c, 4": "Why the model is needed, for whom, known inequalities, and the study's aims",
    "5a, 5b": "Where the data came from, and over which dates",
    "6a, 6b, 6c": "The setting, who was eligible, and any treatment that they had",
    "7": "Any cleaning and checking that was done before the file was read here",
    "8a, 8b, 8c": "What the outcome means, over what time, who judged it, and whether they were blinded",
    "9a, 9b, 9c": "Why these predictors were candidates, how and when each was measured, and by whom",
    "10": "Why this number of rows is enough",
    "11": "Why values are missing",
    "12d, 23b": "Any analysis of differences between centres, beyond the subgroups here",
    "12f, 24": "Any updating of the model after it was evaluated",
    "14": "Which groups matter for fairness, and what was done about them",
    "15": "Why the threshold, or the goal behind it, suits the decision",
    "16": "How the development and test data differ in setting, eligibility and definitions",
    "17": "Ethical approval and consent",
    "18a to 18f": "Funding, interests, protocol, registration, and access to the data and code",
    "19": "How patients and the public took part",
    "22": "Any restriction on using the model",
    "25, 26": "What the results mean beside other studies, and limits that the data cannot show",
    "27a, 27b, 27c": "How poor inputs will be noticed in use, who can operate the model, and what to study next",
}


def tripod_section(chapter_titles: Mapping[str, str]) -> Section:
    answered = {
        title: {"Items": ANSWERED[key][0], "What it gives": ANSWERED[key][1]}
        for key, title in chapter_titles.items()
        if key in ANSWERED
    }
    return Section(
        "Pointers to TRIPOD+AI",
        [
            "TRIPOD+AI is a checklist of what a paper on a clinical prediction model should report. These pointers "
            "help to fill it in. They are no claim that this report, or a paper made from it, complies.",
            Grid(pd.DataFrame.from_dict(answered, orient="index"), words=True),
            Section(
                "What only the author can supply",
                [Grid(pd.DataFrame(_FOR_THE_AUTHOR.items(), columns=["Items", "To write"]), index=False, words=True)],
            ),
            Caption(
                "Item numbers follow Collins and others, BMJ 2024;385:e078378. The descriptions are Fourfold's own."
            ),
        ],
    )
