import numpy as np
import pytest

from occamkit import metrics
from occamkit.kernels import SpectrumKernel
from occamkit.svm import SVC


@pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")
def test_copied_strings_do_not_make_coin_flips_look_certain():
    rng = np.random.default_rng(0)
    strings = ["".join(letters) for letters in rng.choice(list("ACGT"), size=(360, 30))]
    y = rng.integers(2, size=360)
    model = SVC(kernel=SpectrumKernel(3), probability=True).fit(
        strings[:60] * 5, np.tile(y[:60], 5)
    )
    assert metrics.log_score(model.predict_dist(strings[60:]), y[60:]) > np.log(0.5) - 0.15
