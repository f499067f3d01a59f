from engine.sharing.saved.model import SavedModel, saved_model

__all__ = ["SavedModel", "saved_model", "training_values"]


def training_values(design: object) -> None:
    return None
