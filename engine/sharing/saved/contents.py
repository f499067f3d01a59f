from engine.sharing.saved.model import saved_model

__all__ = ["saved_model"]
