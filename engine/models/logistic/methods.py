from engine.models.logistic.fitting import FIRTH, estimate

__all__ = ["FIRTH", "estimate"]
