"""The sections that a validator asks for: discrimination, calibration, net benefit and optimism."""

from engine.present.validation.calibration import calibration_section, calibration_warnings
from engine.present.validation.figures import discrimination_section
from engine.present.validation.later import later_validation_section
from engine.present.validation.methods import inference_methods
from engine.present.validation.net_benefit import decision_curve_section
from engine.present.validation.optimism import optimism_section

__all__ = [
    "calibration_section",
    "calibration_warnings",
    "decision_curve_section",
    "discrimination_section",
    "inference_methods",
    "later_validation_section",
    "optimism_section",
]
