"""From predictions to decisions, for any model that gives probabilities."""

from occamkit.decision._classifier import DecisionClassifier
from occamkit.decision._loss_matrix import LossMatrix
from occamkit.decision._novelty import novelty_p_values, novelty_scores, novelty_threshold
from occamkit.decision._points import best_point
from occamkit.decision._priors import adjust_priors, class_priors, combine_independent
from occamkit.decision._referral_curve import ReferralCurve, referral_curve
from occamkit.decision._rules import REFER, decide, expected_costs, mean_cost

__all__ = [
    "REFER",
    "DecisionClassifier",
    "LossMatrix",
    "ReferralCurve",
    "adjust_priors",
    "best_point",
    "class_priors",
    "combine_independent",
    "decide",
    "expected_costs",
    "mean_cost",
    "novelty_p_values",
    "novelty_scores",
    "novelty_threshold",
    "referral_curve",
]
