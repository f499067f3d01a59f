"""Old names."""

from engine.present.decisions.goals import goal_caption, goal_table, goal_verdict, in_real_use, with_interval
from engine.present.wording import cost_text, threshold_text

__all__ = ["cost_text", "goal_caption", "goal_table", "goal_verdict", "in_real_use", "threshold_text", "with_interval"]
