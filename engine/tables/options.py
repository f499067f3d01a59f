from engine.settings import Settings

SEVERAL_ANSWERS = Settings.several_answers
