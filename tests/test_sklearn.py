import math
import pickle
import subprocess
import sys

import numpy as np
import pandas
import pytest
from support import ROOT, reference

pytest.importorskip("sklearn", reason="scikit-learn is not installed")

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from sqlimp.sklearn import Selector, WoeEncoder

# All of check_estimator takes over a minute. These checks depend most on sqlimp's own code.
CHECKS = {
    "check_estimators_empty_data_messages",
    "check_fit2d_1sample",
    "check_pipeline_consistency",
    "check_requires_y_none",
    "check_sample_weight_equivalence_on_dense_data",
    "check_transformer_data_not_an_array",
}


def mixed(rows=200):
    random = np.random.default_rng(0)
    y = (random.random(rows) < 0.4).astype(int)
    days = pandas.to_timedelta(random.integers(0, 60, rows) + 20 * y, "D")
    columns = {
        "noise": random.normal(size=rows),
        "word": np.where(random.random(rows) < 0.2 + 0.6 * y, "a", "b"),
        "day": pandas.Timestamp("2024-01-01") + days,
        "count": pandas.array(random.integers(0, 5, rows), "Int64"),
    }
    frame = pandas.DataFrame(columns, np.arange(rows)[::-1])
    return frame.mask(random.random(frame.shape) < 0.05), y


@pytest.mark.filterwarnings("ignore:Used, although")
@pytest.mark.parametrize("estimator", [WoeEncoder(), Selector(2), Selector(2, "rank")], ids=repr)
def test_scikit_learns_own_checks(estimator):
    checks = [
        each for each in estimator_checks_generator(estimator) if each[1].func.__name__ in CHECKS
    ]
    assert checks
    for instance, check in checks:
        check(instance)


@pytest.mark.parametrize("method", ["cmim", "jmi", "mrmr", "rank"])
def test_the_selector_keeps_the_telling_columns_as_they_are(method):
    X, y = mixed()
    selector = pickle.loads(pickle.dumps(clone(Selector(2, method)).fit(X, y)))
    assert selector.get_feature_names_out().tolist() == ["word", "day"]
    pandas.testing.assert_frame_equal(selector.transform(X), X[["word", "day"]])


@pytest.mark.parametrize("method", ["cmim", "rank"])
def test_the_selector_warns_of_a_leak_that_it_leaves_out(method):
    X, y = mixed()
    X["copy"] = y
    with pytest.warns(UserWarning, match="possible leaks: copy. .* name them in keep"):
        assert Selector(2, method).fit(X, y).get_feature_names_out().tolist() == ["word", "day"]
    assert Selector(1, method, keep="copy").fit(X, y).get_feature_names_out().tolist() == ["copy"]


def test_the_encoder_gives_a_leak_no_weight_unless_it_is_kept():
    X, y = mixed()
    X["copy"] = y
    with pytest.warns(UserWarning, match="possible leaks: copy"):
        assert not WoeEncoder().fit_transform(X, y)[:, -1].any()
    assert ((WoeEncoder(keep="copy").fit_transform(X, y)[:, -1] > 0) == y).all()


def test_where_every_column_is_a_leak_the_selector_warns_and_still_allows_for_chance():
    y = np.arange(100) % 2
    with pytest.warns(UserWarning, match="may give the target away"):
        selector = Selector(1).fit(np.column_stack([y, 1 - y]), y)
    assert selector.result_.adjusted
    assert selector.get_support().tolist() == [True, False]


def test_the_encoder_reads_frames_and_object_arrays_alike():
    X, y = mixed()
    encoder = WoeEncoder().set_output(transform="pandas").fit(X, y)
    found = pickle.loads(pickle.dumps(encoder)).transform(X)
    assert found.columns.tolist() == ["noise_woe", "word_woe", "day_woe", "count_woe"]
    assert found.index.equals(X.index)
    np.testing.assert_allclose(WoeEncoder().fit_transform(X.to_numpy(), y), found)


@pytest.mark.parametrize("method", ["cmim", "rank"])
def test_many_numbered_classes_are_classes(method):
    random = np.random.default_rng(0)
    y = random.integers(0, 40, 1200)
    # Ranges of y would show nothing of its last digit.
    X = pandas.DataFrame({"digit": y % 4, "vague": y + random.normal(0, 15, len(y))})
    selector = Selector(1, method).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["digit"]
    assert selector.result_.target.classes == 40


def test_whole_numbers_that_seldom_repeat_are_an_amount():
    price = np.random.default_rng(0).integers(0, 900, 300)
    X = pandas.DataFrame({"odd": price % 2, "dear": price > 450})
    assert Selector(1, "rank").fit(X, price).get_feature_names_out().tolist() == ["dear"]


@pytest.mark.filterwarnings("error")
def test_the_scale_of_the_weights_changes_nothing():
    X, y = mixed(100)
    X["score"] = y + np.random.default_rng(1).normal(0, 0.5, len(y))
    plain, heavy = (Selector(3).fit(X, y, weights) for weights in (None, np.full(len(y), 10)))
    assert heavy.result_.names == plain.result_.names
    assert "score" in heavy.result_.names


def test_class_weights_make_no_noise_real():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 40)), (np.arange(300) < 30).astype(int)
    plain, heavy = (Selector(40, "rank").fit(X, y, w).result_ for w in (None, 1 + 9 * y))
    assert all("noise" in column.flags for column in heavy)
    # A cut that the target chose may only lower a p-value, and seldom does.
    same = [heavy[each.name].p_value == pytest.approx(each.p_value) for each in plain]
    assert np.mean(same) > 0.9


def test_weights_are_used():
    rows, y, weights = [["a"], ["a"], ["b"], ["b"]], [0, 1, 0, 1], [60, 5, 20, 15]
    encoder = WoeEncoder(adjust=False).fit(rows * 25, y * 25, weights * 25)
    expected = [math.log(0.25 / 0.75), math.log(0.75 / 0.25), 0]
    assert encoder.transform([["a"], ["b"], ["new"]])[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("weights", [2, [1, -1], [1, math.nan], [1]])
def test_bad_weights_raise_a_value_error(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        WoeEncoder().fit([[0], [1]], [0, 1], weights)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (WoeEncoder(min_share=0.9), "^min_share takes"),
        (WoeEncoder(max_bins=1), "^max_bins takes"),
        (WoeEncoder(cuts={"x": [1]}), "holds categories, so it cannot be cut. .* in numeric.$"),
        (WoeEncoder(categorical="a -cuts"), "^No column 'a -cuts'"),
        (Selector(k=10_000), "^k takes .* not 10,000.$"),
    ],
)
def test_errors_name_the_estimators_parameters_and_no_flags(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(pandas.DataFrame({"x": ["a", "b"]}), [0, 1])


def test_a_pipeline_on_credit_g_is_as_good_as_optbinnings():
    X = pandas.read_csv(reference("data/credit-g.csv"))
    y = X.pop("class")
    pipeline = make_pipeline(Selector(12, "rank"), WoeEncoder(), LogisticRegression())
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(pipeline, X, y, cv=folds, scoring="roc_auc").mean() >= 0.788 - 0.005


def test_sqlimp_itself_does_not_import_scikit_learn():
    code = "import sys; from sqlimp import *; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_a_ranking_leaves_out_a_leak_where_rows_come_in_groups():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 400)
    X = pandas.DataFrame({"copy": y, "hint": y ^ (random.random(400) < 0.3)})
    with pytest.warns(UserWarning, match="possible leaks: copy"):
        selector = Selector(2, "rank").fit(X, y, groups=np.arange(400) // 4)
    assert selector.get_feature_names_out().tolist() == ["hint"]
