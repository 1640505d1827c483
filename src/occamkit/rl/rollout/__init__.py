"""Policies that are classifiers, improved by rollouts in a simulator."""

from occamkit.rl.rollout._estimates import rollout_values
from occamkit.rl.rollout._rcpi import RCPI

__all__ = ["RCPI", "rollout_values"]
