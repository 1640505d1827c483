import datetime
import itertools
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamkit as ok
from occamkit.errors import DataWarning, InputError
from occamkit.tables import as_raw_table
from occamkit.workflow.space import Space, space_of
from occamkit.workflow.space._constraints import read_constraints
from occamkit.workflow.space._reduction import nearest_plane, reduce_basis
from occamkit.workflow.space._stated import read_factors


def stated(factors, constraints=()):
    factors = read_factors(factors)
    return Space.of(factors, read_constraints(constraints, factors)).checked()


def fit(table, models="gp", target="y"):
    return ok.TableModel(models=models, effort="quick", n_jobs=1).fit(table, target)


def drawn(space, n=400):
    rng = np.random.default_rng(0)
    rows = space.sample(n, rng)
    return np.vstack([rows, *(space.neighbours(rows, scale, rng) for scale in (0.3, 0.01))])


def exact_sums(rows, weights):
    """Add up the digits that a user would read, with no floating point."""
    weights = [Fraction(str(w)) for w in weights]
    return [sum(w * Fraction(str(x)) for w, x in zip(weights, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def pilot():
    runs = pl.DataFrame(
        list(itertools.product([160, 180], [20, 40], "AB")), ["temp", "conc", "cat"], orient="row"
    )
    return fit(runs.with_columns(stir=300, y=pl.Series([60, 52, 54, 45, 72, 83, 68, 80])))


@pytest.fixture(scope="module")
def tenths():
    parts = np.random.default_rng(0).multinomial(10, [0.3, 0.3, 0.2, 0.2], 25) / 10
    return fit(pl.DataFrame(parts, list("abcd")).with_columns(y=parts @ [3, -1, 0.5, 0]))


def test_every_form_of_factor_gives_its_values():
    texts = ["heat=25:180:10", "dose=0.001:10:log", 'cure=air, "oven, fan"', "age=7,28", "p=2"]
    python = {"heat": (25, 180, 10), "dose": (1e-3, 10, "log"), "cure": ("air", "oven, fan")}
    space = stated(texts)
    assert space.factors == stated(python | {"age": [28, 7], "p": 2}).factors
    table = space.table(drawn(space))
    assert set(table["heat"]) == set(range(25, 180, 10))
    assert set(table["cure"]) == {"air", "oven, fan"}
    assert set(table["age"]) == {7, 28}
    assert set(table["p"]) == {2}
    assert (table["dose"].min(), table["dose"].max()) == (0.001, 10)
    assert 0.05 < table["dose"].median() < 0.2
    assert all(float(f"{dose:.3g}") == dose for dose in table["dose"])


@pytest.mark.parametrize(
    ("text", "weights", "low", "high"),
    [
        ("2*a + dose (mg) <= 300", [2, 1, 0, 0], -np.inf, 300),
        ("2a - (A b - 4) / 2 ≥ 1-butanol", [2, 0, -1, -0.5], -2, np.inf),
        ("-`a b` × 1e-2 == 3(a + 1)", [-3, 0, 0, -0.01], 3, 3),
    ],
)
def test_constraints_read_as_written(text, weights, low, high):
    factors = read_factors(dict.fromkeys(["a", "dose (mg)", "1-butanol", "a b"], (0, 1)))
    (one,) = read_constraints(text, factors)
    assert (one.weights.tolist(), one.low, one.high) == (weights, low, high)


@pytest.mark.parametrize(
    ("factors", "constraint", "message"),
    [
        (["a"], (), "a name and a value"),
        (["a=5:1"], (), "lower end first"),
        (["a=0:1:log"], (), "above zero"),
        (["a=0:1:2"], (), "positive step"),
        (["a=0,5:2,5"], (), "decimal points"),
        *(([f"a={text}"], (), "with a colon") for text in ("20-80", "2 to 8", "1;2;4", "1 2 4")),
        (["a=0:1,b=2:3"], (), "its own --factor"),
        (["a=0:1"], "0,5*a < 1", "decimal points"),
        (["a=1 g:2 g"], (), "plain numbers"),
        (["a=x,,y"], (), "empty"),
        (["a=0:1", "A=0:2"], (), "name of its own"),
        ({"a": (0, np.inf)}, (), "infinite"),
        (["heat=0:1"], "heta < 1", "Did you mean 'heat'"),
        (["a=0:1", "b=0:1"], "a*b < 1", "not linear"),
        (["a=0:1", "b=0:1"], "a/b < 1", "a <= 2"),
        (["a=0:1"], "a/0 < 1", "divides by zero"),
        (["a=0:1"], "a + 1", "ends too soon"),
        (["a=0:1"], "a^2 < 1", r"unclear from '\^2"),
        (["a=0:1"], "a - a < 1", "limits no input"),
        (["a=0:1"], "print(a) < 1", "no column 'print'"),
        (["a=0:1"], "(" * 99 + "a" + ")" * 99 + "<1", "brackets"),
        (["a=x,y"], "a < 1", "is a category"),
    ],
)
def test_bad_statements_are_explained(factors, constraint, message):
    with pytest.raises(InputError, match=message):
        stated(factors, constraint)


@pytest.mark.parametrize(
    ("factors", "weights", "total"),
    [
        (dict.fromkeys("abc", (0, 1)), [1, 1, 1], 1),
        ({f"x{i}": (0, 30, 0.1) for i in range(30)}, [1] * 30, 100),
        ({"a": (99, 400), "b": (0, 300), "c": (0, 12), "d": (6, 900)}, [0.117, 0.04, 3, 0.01], 70),
        ({"a": (0, 60, 1), "b": (0, 60, 1), "c": (0, 60, 1)}, [7, 11, 13], 601),
        ({"a": [0, 15, 40], "b": (0.01, 90, "log"), "c": (0, 100)}, [1, 1, 1], 100),
        ({"a": (0, 100), "b": (0, 100)}, [1, 1], 33.333),
        ({"a": (0, 10), "b": (0, 10)}, [1.2347, 0.6789], 10),
    ],
)  # fmt: skip
def test_an_equality_holds_to_the_last_digit(factors, weights, total):
    text = " + ".join(f"{w}*{name}" for w, name in zip(weights, factors, strict=True))
    space = stated(factors, f"{text} = {total}")
    rows = drawn(space, 200)
    assert len(np.unique(rows, axis=0)) > 50
    assert set(exact_sums(rows.tolist(), weights)) == {Fraction(str(total))}
    assert space.allows(rows).all()


def test_several_constraints_hold_together_and_are_reached():
    rules = ["a + b + c + d = 100", "a + b = 2*c", "10 < a + d <= 45.5", "b >= 1.5*a"]
    a, b, c, d = drawn(stated(dict.fromkeys("abcd", (0, 100, 0.5)), rules)).T
    assert set(a + b + c + d) == {100}
    assert_array_equal(a + b, 2 * c)
    assert (min(a + d), max(a + d), min(b - 1.5 * a), min(a)) == (10.5, 45.5, 0, 0)


def test_a_small_grid_comes_whole():
    space = stated(dict.fromkeys("abc", (0, 10, 1)), ["a + b + c = 10", "a > b"])
    wanted = {x for x in itertools.product(range(11), repeat=3) if sum(x) == 10 and x[0] > x[1]}
    assert set(map(tuple, space.sample(500, np.random.default_rng(0)))) == wanted


def test_a_lone_feasible_row_is_found():
    space = stated(dict.fromkeys("abc", (0, 1000, 1)), ["a + b <= 777", "a - b >= 777", "c = a"])
    assert space.sample(50, np.random.default_rng(0)).tolist() == [[777, 0, 777]]


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        (["a + b <= 3", "c >= 2", "a + b + c >= 4", "a + b >= 5"], "a + b <= 3; a + b >= 5. "),
        (["c <= 4", "a + b >= 25"], "a + b >= 25; a is 0 to 10; b is 0 to 10. "),
        (["a < 9", "a + b = 7"], "a + b = 7; a is 0 to 10 in steps of 2; b is 0 to 10 in steps"),
    ],
)
def test_a_conflict_is_named_without_bystanders(rules, named):
    with pytest.raises(InputError) as error:
        stated(dict.fromkeys("abc", (0, 10, 2)), rules)
    assert f"these: {named}" in str(error.value)
    assert "\n" not in str(error.value)


def test_reduction_finds_the_short_vectors_of_a_disguised_lattice():
    rng = np.random.default_rng(0)
    disguise = np.tril(rng.integers(-5, 6, (5, 5)), -1) + np.eye(5)
    basis = disguise @ disguise.T
    short = basis @ reduce_basis(basis)
    assert_array_equal(np.abs(short).sum(axis=0), 1)
    targets = rng.normal(0, 9, (20, 5))
    assert_allclose(nearest_plane(short, targets) @ short.T, np.rint(targets))


def test_a_factorial_has_rows_between_its_levels(pilot):
    space = space_of(pilot)
    table = space.table(drawn(space))
    assert set(table["temp"]) == set(range(160, 181))
    assert space.is_tried(space.sample(2000, np.random.default_rng(0))).sum() == 8


def test_stated_factors_replace_what_the_table_shows(pilot):
    space = space_of(pilot, ["Temp=150:220:5", "cat=b,C", "stir=100:500"], "temp + conc <= 230")
    rows = drawn(space)
    table = space.table(rows)
    assert set(table["temp"]) == set(range(150, 215, 5))
    assert (table["stir"].min(), table["stir"].max()) == (100, 500)
    codes = space.values_for(pilot.encoder_, rows)[:, 2]
    assert set(zip(table["cat"], codes, strict=True)) == {("B", 1), ("C", -1)}
    assert_array_equal(space.read(as_raw_table(table)), rows)
    with pytest.raises(InputError, match="Did you mean 'temp'"):
        space_of(pilot, {"tmep": (0, 1)})
    with pytest.raises(InputError, match=r"temp is 160 to 180 in the training rows.*wider range"):
        space_of(pilot, constraints="temp >= 200")
    with pytest.raises(InputError, match="As a factor, temp is 150 to 170"):
        space_of(pilot, {"temp": (150, 170)}, fix={"temp": 175})


def test_a_batch_can_share_an_input(pilot):
    space = space_of(pilot, constraints="temp + conc = 200.5", same="TEMP")
    row = space.sample(5, np.random.default_rng(0))[0]
    assert set(map(tuple, drawn(space.like(row))[:, :2])) == {(row[0], round(200.5 - row[0], 1))}


def test_tenths_stay_tenths_unless_a_fixed_value_needs_more(tenths):
    rows = drawn(space_of(tenths))
    assert_array_equal(rows, rows.round(1))
    assert set(exact_sums(rows.tolist(), [1] * 4)) == {1}
    rows = drawn(space_of(tenths, fix=["a=0.25"]))
    assert set(rows[:, 0]) == {0.25}
    assert set(exact_sums(rows.tolist(), [1] * 4)) == {1}


def test_a_total_yields_only_to_a_statement_about_itself(tenths):
    rows = drawn(space_of(tenths, constraints="1.02*a + b + c + 0.98*d <= 1"))
    assert_allclose(rows.sum(axis=1), 1)
    assert_allclose(drawn(space_of(tenths, constraints="a + b + c + d = 0.9")).sum(axis=1), 0.9)
    with pytest.raises(InputError, match=r"a \+ b \+ c \+ d is 1 in the training rows"):
        space_of(tenths, fix={"a": 0.6, "b": 0.6})


@pytest.mark.parametrize("n", [40, 150])
def test_nearly_collinear_inputs_leave_room_and_keep_going_together(n):
    rng = np.random.default_rng(0)
    causes, loadings = rng.normal(size=(n, 3)), rng.normal(size=(3, 100))
    X = causes @ loadings + 0.005 * rng.normal(size=(n, 100))
    space = space_of(
        fit(pl.DataFrame(X).rename(lambda x: f"x{x[7:]}").with_columns(y=causes[:, 0]))
    )
    rows = space.sample(300, rng)
    assert np.count_nonzero(~space.is_tried(rows)) > 50
    off_plane = rows - rows @ np.linalg.pinv(loadings) @ loadings
    assert np.median(off_plane.std(axis=1)) < 0.1


def test_dates_booleans_and_units_are_stated_as_the_table_writes_them():
    rng, first = np.random.default_rng(0), datetime.date(2024, 1, 1)
    table = {
        "day": [first + datetime.timedelta(int(days)) for days in rng.integers(300, size=20)],
        "stirred": rng.choice(["TRUE", "FALSE"], 20),
        "heat": [f"{x} °C" for x in rng.integers(20, 90, 20)],
        "y": rng.normal(size=20),
    }
    factors = ["day=2025-01-01:2025-01-08", "stirred=yes", "heat=80 °C:120 °C"]
    space = space_of(fit(table, "linear"), factors)
    rows = space.table(drawn(space))
    assert set(rows["day"]) == {datetime.date(2025, 1, day) for day in range(1, 9)}
    assert set(rows["stirred"]) == {"TRUE"}
    assert set(rows["heat"]) == set(range(80, 121))


def test_a_fixed_cost_holds_once_its_formula_is_stated():
    parts = np.random.default_rng(0).uniform(0, 300, (6, 4)).round(1)
    parts[:2, 1] = 0
    prices = [0.11, 0.06, 0.04, 0.013]
    model = fit(pl.DataFrame(parts, list("abcd")).with_columns(cost=parts @ prices, y=parts[:, 0]))
    with pytest.warns(DataWarning, match="whether cost follows"):
        space_of(model, fix={"cost": 30})
    formula = "cost = 0.11*a + 0.06*b + 0.04*c + 0.013*d"
    rows = drawn(space_of(model, constraints=formula, fix={"cost": 30}))
    assert set(exact_sums(rows[:, :4].tolist(), prices)) == {30}
    assert np.count_nonzero(rows[:, 1] == 0) > 20


@pytest.mark.parametrize("slip", [1, 10, -30])
def test_a_mixture_keeps_its_total_despite_a_mistyped_row(slip):
    rng = np.random.default_rng(0)
    parts = 5 * rng.multinomial(20, rng.dirichlet([3, 2, 2], 14))
    parts[parts[:, 0].argmax(), 0] += slip
    table = pl.DataFrame(parts, list("abc")).with_columns(t=rng.random(14), y=parts @ [3, -1, 0])
    model = fit(table)
    assert set(drawn(space_of(model), 100)[:, :3].sum(axis=1)) == {100}
    with pytest.raises(InputError, match="y is a result"):
        space_of(model, constraints="a + y < 3")
