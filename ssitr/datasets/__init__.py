"""Simulation designs, each with its truth."""

from ssitr.datasets.many_arms import ManyArmDesign, many_arm
from ssitr.datasets.two_arms import TwoArmDesign, two_arm, two_arm_names

__all__ = ["ManyArmDesign", "TwoArmDesign", "many_arm", "two_arm", "two_arm_names"]
