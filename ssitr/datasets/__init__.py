"""Simulation designs, each with its truth."""

from ssitr.datasets.two_arms import TwoArmDesign, two_arm, two_arm_names

__all__ = ["TwoArmDesign", "two_arm", "two_arm_names"]
