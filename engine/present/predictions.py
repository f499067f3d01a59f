from engine.present.prediction import how_it_decides, what_it_is

__all__ = ["how_it_decides", "what_it_is"]
