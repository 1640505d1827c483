import numpy as np
import polars as pl
import pytest

from occamkit.errors import InputError
from occamkit.tables import as_raw_table
from occamkit.workflow import embed_table, impute_table
from occamkit.workflow._training_data import read_training_data


def read(table, target="y", groups=None, keep=None):
    return read_training_data(as_raw_table(table), target, None, groups, None, None, keep)


def said(data):
    return list(map(str, data.notes))


def leaks(table, target="y"):
    return [str(note) for note in read(table, target).notes if note.code == "leak"]


def ordinary(n=200, seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, n))
    return pl.DataFrame({"a": a, "b": b, "y": 20 + 2 * a + b + 0.5 * noise})


def mismatched(values):
    values = np.array(values)
    values[:4] = values[4:8]
    return values


NOISE = np.random.default_rng(1).normal(size=200)


@pytest.mark.parametrize(
    "make",
    [
        lambda y: y,
        lambda y: 145 * y - 32,
        lambda y: np.exp(-y),
        np.round,
        lambda y: -np.round(y, 1),
        lambda y: y + 0.03 * y.std() * NOISE,
        mismatched,
        lambda y: y > 21,
        lambda y: 1.0 * (y > 22.5),
        lambda y: np.array(["low", "mid", "high"])[np.digitize(y, [19, 21])],
        lambda y: mismatched(np.digitize(y, [18, 20, 22])),
        lambda y: np.where(y > 21, np.nan, NOISE),
    ],
)
def test_a_leak_of_a_number_is_named_and_kept(make):
    table = ordinary()
    data = read(table.with_columns(late=pl.Series(make(table["y"].to_numpy()))))
    (note,) = said(data)
    assert note.startswith("Warning: ")
    assert note.endswith('ignore="late".')
    assert "late" in data.cells


@pytest.mark.parametrize(
    "make",
    [
        lambda code, y: np.array(["r", "p", "q"])[code],
        lambda code, y: mismatched(np.array([7, 1, 4])[code]),
        lambda code, y: y,
        lambda code, y: code + 0.1 * NOISE,
        lambda code, y: np.where(code == 1, np.nan, NOISE),
    ],
)
def test_a_leak_of_a_class_is_named(make):
    table = ordinary()
    y = table["y"].to_numpy()
    code = np.digitize(y, [19, 21])
    table = table.with_columns(y=pl.Series(list("abc"))[code], late=pl.Series(make(code, y)))
    (note,) = leaks(table)
    assert note.endswith('ignore="late".')


@pytest.mark.parametrize(("n", "d"), [(200, 6), (60, 300)])
def test_a_target_that_is_a_sum_names_its_terms(n, d):
    X = np.random.default_rng(0).normal(size=(d, n))
    table = {f"x{j}": x for j, x in enumerate(X)} | {"y": X[1] + X[2] - X[4]}
    table["x2"][0] = np.nan
    (note,) = leaks(table)
    assert "sum of x1, x2, x4." in note


@pytest.mark.parametrize(
    "formula",
    [
        lambda mass, height: mass * height,
        lambda mass, height: -100 * height / mass,
        lambda mass, height: np.round(mass / height**2, 1),
    ],
)
def test_a_target_that_is_a_product_names_its_factors(formula):
    rng = np.random.default_rng(0)
    mass, height = rng.uniform(60, 100, 200), rng.uniform(1.4, 2.1, 200)
    y = formula(mass, height)
    mass[0] = np.nan
    (note,) = leaks({"idle": NOISE, "mass": mass, "none": NOISE > 9, "height": height, "y": y})
    assert "product or ratio of mass, height." in note


def test_a_product_may_have_zeros_and_either_sign():
    a, b = np.random.default_rng(0).normal(size=(2, 200)).round(1)
    assert "product or ratio of a, b." in leaks({"a": a, "b": b, "y": a * b})[0]


def test_a_measured_product_is_no_leak():
    a, b = np.random.default_rng(0).uniform(10, 20, size=(2, 200))
    assert not leaks({"a": a, "b": b, "y": a * b * (1 + 0.03 * NOISE)})
    assert not leaks({"a": a, "b": b, "y": (a * b) ** 0.4 * (1 + 0.001 * NOISE)})


def test_strong_effects_are_no_leaks():
    dose = np.arange(200) % 4
    assert not leaks({"dose": dose, "y": 10 * dose + NOISE})
    assert not leaks({"x": np.arange(200.0), "y": np.arange(200) + 12 * NOISE})


def test_a_designed_factor_with_a_strong_effect_is_seldom_taken_for_rounding():
    rng, dose = np.random.default_rng(0), np.arange(24) % 4 / 10
    noises = rng.normal(size=(20, 24))
    tables = ({"dose": dose, "idle": NOISE[:24], "y": 10 * dose + 0.22 * each} for each in noises)
    assert sum(bool(leaks(table)) for table in tables) <= 3


@pytest.mark.parametrize("classes", [False, True])
def test_chance_makes_no_leak_in_a_wide_table(classes):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(500, 20)), rng.integers(2, size=(500, 20))])
    y = np.arange(20) % 2 if classes else rng.normal(size=20)
    assert not leaks({f"x{j}": x for j, x in enumerate(X)} | {"y": y})


@pytest.mark.parametrize("name", ["yacht", "energy", "penguins", "pima_train_missing", "faithful"])
def test_ordinary_tables_get_no_warning(shared_data, name):
    table = pl.read_csv(shared_data / f"{name}.csv", infer_schema_length=None, null_values="NA")
    assert not read(table, table.columns[-1]).notes


def test_copies_are_counted_and_told_from_replicates():
    table = ordinary(50)
    replicates = table[:4].with_columns(pl.col("y") + 0.1)
    assert not read(pl.concat([table, replicates])).notes
    (note,) = said(read(pl.concat([table, replicates, table[6:9]])))
    assert note.startswith("3 rows are exact copies")
    assert "row 55 repeats row 7" in note
    assert "(4 here)" in note
    assert said(read(pl.concat([table, table])))[0].startswith("Warning: 50 rows")


def test_repeats_of_a_few_settings_are_natural():
    a, b, c = np.random.default_rng(0).integers(4, size=(3, 300))
    assert not read({"a": a, "b": b, "y": np.where(a + c > 3, "p", "q")}).notes
    assert not read({"a": a, "b": b, "c": c, "y": np.sin(a + 4 * b + 16 * c)}).notes


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("row", np.arange(200)),
        ("customer_id", np.arange(200) ** 2),
        ("Serial No.", 90_000 + 7 * np.arange(200)),
        ("id", 1001 + np.random.default_rng(0).permutation(230)[:200]),
        ("patient", np.random.default_rng(0).integers(100_000, 999_999, 200)),
        ("remark", [f"text {i % 180}" for i in range(200)]),
    ],
)
def test_identifiers_are_left_out_by_fit_embed_and_impute(name, values):
    table = ordinary().with_columns(pl.Series(name, values))
    data = read(table)
    assert list(data.cells) == ["a", "b"]
    assert said(data)[0].startswith(f"{name} was left out")
    assert said(data)[0] in embed_table(table).notes
    assert said(data)[0].replace("left out", "left alone") in impute_table(table).notes
    # Text that differs in nearly every row could not be used anyway.
    assert ("keep=" in said(data)[0]) == (name != "remark")


SIZES = np.random.default_rng(2).integers(15, 510, 200)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("day", np.arange(200)),
        ("reynolds_number", np.arange(200)),
        ("pipe_id", np.arange(200) / 8),
        ("batch", SIZES),
        ("batch", np.sort(SIZES)),
        ("batch", 2 ** (4 + SIZES % 5)),
        ("batch", 10 * np.arange(1, 201)),
        ("pipe_ID", 20 + SIZES % 70),
        ("pipe_ID", np.repeat([15, 20, 25, 32, 40], 40)),
    ],
)
def test_measurements_are_amounts_whatever_their_name(name, values):
    data = read(ordinary().with_columns(pl.Series(name, values)))
    assert data.design.plain[:, 2] == pytest.approx((values - values.mean()) / values.std())
    assert not data.notes


def test_labels_that_repeat_are_inputs_whatever_their_name():
    assert "batch" in read(ordinary(12).with_columns(batch=pl.Series(list("ABCD") * 3))).cells


@pytest.mark.parametrize(("n_ids", "n_columns"), [(10, 12), (100, 2)])
def test_a_repeated_id_hints_at_groups_and_is_no_amount(n_ids, n_columns):
    table = ordinary().with_columns(batch_id=np.arange(200) % n_ids)
    data = read(table)
    assert said(data)[-1].endswith('use groups="batch_id".')
    assert data.design.plain.shape[1] == n_columns
    assert data.encoder.indicators().sum() == n_columns - 2
    assert data.encoder.encode(data.encoder.parse(as_raw_table(table))).imputation_draws is None
    assert not read(table, groups="batch_id").notes


@pytest.mark.parametrize("n_sizes", [4, 100, 200])
def test_a_kept_column_is_an_amount_everywhere(n_sizes):
    sizes = 25 + np.arange(200) % n_sizes
    table = ordinary().with_columns(pipe_ID=sizes)
    assert any(note.endswith('use keep="pipe_ID".') for note in said(read(table)))
    data = read(table, keep="pipe_ID")
    assert not data.notes
    assert data.design.plain[:, 2] == pytest.approx((sizes - sizes.mean()) / sizes.std())
    assert embed_table(table, keep="pipe_ID").features[-1] == "pipe_ID"
    with pytest.raises(InputError, match="'pipe_ID' cannot be kept"):
        read(table, groups="pipe_ID", keep="pipe_ID")


def test_numbered_batches_are_labels_to_embed_and_impute_too():
    table = ordinary().with_columns(batch=np.arange(200) % 3)
    assert embed_table(table).features[3:] == ("batch = 0", "batch = 1", "batch = 2")
    assert "batch (category) was used to estimate the numbers." in impute_table(table).notes
