"""The columns that leave their normal scores: numbers in a regression, and categories."""

import numpy as np
import pandas as pd
import pytest

from afakit import AcquisitionClassifier, AcquisitionRegressor
from afakit._core.gaps import GAP
from afakit._preprocessing.scaling import normal_scores, with_natural_scales


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def test_each_column_gets_the_scale_on_which_it_acts():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=(500, 3))
    y = x[:, 0] + np.log(x[:, 1]) + 0.1 * rng.normal(size=500)
    scores = normal_scores(x)
    scaled = with_natural_scales(scores, x, y, x[:0])(x)
    assert correlation(scaled[:, 0], x[:, 0]) == pytest.approx(1, abs=1e-5)
    assert correlation(scaled[:, 1], np.log(x[:, 1])) == pytest.approx(1, abs=1e-3)
    assert np.array_equal(scaled[:, 2], scores(x)[:, 2])


def test_a_long_lower_tail_stays_above_the_mark_of_a_gap():
    rng = np.random.default_rng(0)
    x = 1e6 - np.exp(2 * rng.normal(size=(500, 1)))
    y = x[:, 0] - 1e6
    x[::7] = np.nan
    scaled = with_natural_scales(normal_scores(x), x, y / y.std(), x[:0])(x)
    measured = ~np.isnan(x[:, 0])
    assert np.array_equal(np.isnan(scaled), np.isnan(x))
    assert correlation(scaled[measured, 0], y[measured]) == pytest.approx(1, abs=1e-5)
    assert scaled[measured].min() > GAP + 0.5


@pytest.mark.parametrize("outlier", [370, 0, -99, 9999])
def test_a_natural_scale_spans_the_validation_rows_but_not_their_outliers(outlier):
    x = np.linspace(30, 45, 200)[:, None]
    y = (x[:, 0] - x.mean()) / x.std()
    validation = np.array([[47.0], [outlier], [np.nan]])
    scaler = with_natural_scales(normal_scores(x), x, y, validation)
    np.testing.assert_allclose(scaler(x)[:, 0], y, atol=1e-5)
    top = (47 - x.mean()) / x.std()
    np.testing.assert_allclose(scaler(validation[:2])[:, 0], [top, top if outlier > 47 else y[0]])


@pytest.mark.slow
@pytest.mark.trained
def test_a_regressor_is_accurate_at_the_top_of_a_long_tailed_feature():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))
    x[:, 0] = np.exp(x[:, 0])
    y = x[:, 1] - 2 * x[:, 0]
    model = AcquisitionRegressor().fit(x, y + 0.2 * rng.normal(size=300))
    largest = x[:, 0].argsort()[-5:]
    np.testing.assert_allclose(model.predict(x[largest]), y[largest], rtol=0.05)


def test_a_linear_model_gives_each_category_about_its_own_risk():
    risks = {"none": 0.2, "mild": 0.22, "sharp": 0.24, "crushing": 0.8}
    x = pd.DataFrame({"pain": np.repeat(list(risks), 50)})
    y = np.tile(np.arange(50), 4) < 50 * x.pain.map(risks)
    model = AcquisitionClassifier(surrogate="single_gaussian").fit(x, y)
    predicted = model.predict_proba(pd.DataFrame({"pain": list(risks)}))[:, 1]
    assert predicted == pytest.approx(list(risks.values()), abs=0.08)
