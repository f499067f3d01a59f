from engine.present.models import verdict_reason

__all__ = ["verdict_reason"]
