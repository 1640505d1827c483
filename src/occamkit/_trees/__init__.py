"""Tree ensembles: fitted by LightGBM and scikit-learn, then held as plain arrays.

Both fitting functions take the same data:

X : (n, d) finite. A column with `levels[j] > 0` holds the index of a category's level, the
    commonest first. At prediction, -1 is a new level.
y : (n,) numbers if `n_classes` is 0, and otherwise class indices. A class may be absent.
weights : (n,) positive with mean 1, or None.
"""

from occamkit._trees._boosting import fit_boosting
from occamkit._trees._forest import fit_forest
from occamkit._trees._models import TreeClassifier, TreeModel, TreeRegressor

__all__ = ["TreeClassifier", "TreeModel", "TreeRegressor", "fit_boosting", "fit_forest"]
