import csv
import io
import re
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA, KernelPCA
from sklearn.preprocessing import scale

from occamkit.workflow.embed._embedding import embed_table


def planted(n=60):
    """Return two latent columns, and five noisy views of them in very different units."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(n, 2))
    X = latent @ [[1, 1, 1, 0, -1], [0, 0.3, -0.5, 1, 0.4]] + 0.1 * rng.normal(size=(n, 5))
    return latent, X * [1, 1e3, 1e-3, 10, 1] + [0, 1e6, 0, 0, 5]


def frame(X):
    return pl.DataFrame(X, schema=list("abcde")[: X.shape[1]], orient="row").fill_nan(None)


def coordinates(text):
    return pl.read_csv(io.StringIO(text)).select("^dim_.*$").to_numpy()


def assert_equal_up_to_sign(actual, expected):
    assert_allclose(actual * np.sign(np.sum(actual * expected, axis=0)), expected, atol=1e-6)


def test_pca_matches_scikit_learn_on_standardised_columns(run):
    X = planted()[1]
    frame(X).write_csv("t.csv")
    Path("t.html").write_text("the model's report")
    result = run("embed t.csv")

    peer = PCA(2).fit(scale(X))
    assert_equal_up_to_sign(coordinates(result.out), peer.transform(scale(X)))
    kept = float(re.findall(r"([\d.]+)% of the variance", result.err)[0])
    assert_allclose(kept, 100 * peer.explained_variance_ratio_.sum(), atol=0.5)
    page = Path("t.embed.html").read_text()
    for name, loadings in zip("abcde", peer.components_.T, strict=True):
        row = page.split(f"<bdi>{name}</bdi>")[1].split("</tr>")[0]
        assert re.findall(r'"number">−?([\d.]+)<', row) == [f"{abs(v):.2f}" for v in loadings]
    for share in peer.explained_variance_ratio_:
        assert f"({share:.0%} of the variance)" in page
    assert Path("t.html").read_text() == "the model's report"


def test_kernel_pca_matches_scikit_learn_and_reports_correlations(run):
    X = planted()[1]
    frame(X).write_csv("t.csv")
    found = coordinates(run("embed t.csv --method KPCA").out)

    assert_equal_up_to_sign(found, KernelPCA(2, kernel="rbf", gamma=0.1).fit_transform(scale(X)))
    embedding = embed_table(frame(X), method="kernel_pca")
    assert_allclose(embedding.correlations, np.corrcoef(X.T, found.T)[:5, 5:], atol=1e-6)
    page = Path("t.embed.html").read_text()
    assert "<strong>Correlations" in page
    assert "Loadings" not in page


@pytest.mark.parametrize("method", ["pca", "ppca", "bpca", "kpca", "gp-lvm"])
def test_every_method_finds_the_plane_despite_missing_cells(method):
    latent, X = planted(40)
    X[np.random.default_rng(1).random(X.shape) < 0.05] = np.nan
    X[7] = np.nan
    embedding = embed_table(frame(X), method=method)

    assert embedding.to_frame().row(7) == (None, None)
    assert any(
        "1 row, whose coordinates are left empty (first at row 8)" in note
        for note in embedding.notes
    )
    design = np.column_stack([np.delete(embedding.coordinates, 7, axis=0), np.ones(39)])
    unexplained = np.linalg.lstsq(design, np.delete(latent, 7, axis=0))[1] / 39
    assert unexplained[0] < 0.2
    assert method == "kpca" or unexplained[1] < 0.2


@pytest.mark.parametrize("method", ["pca", "ppca", "bayesian-pca"])
def test_missing_cells_leave_the_variance_and_loadings_near_the_complete_ones(method):
    X = planted(300)[1]
    peer = PCA(2).fit(scale(X))
    X[np.random.default_rng(1).random(X.shape) < 0.2] = np.nan
    embedding = embed_table(frame(X), method=method)
    assert_allclose(embedding.explained_variance_ratio, peer.explained_variance_ratio_, atol=0.02)
    assert_allclose(abs(peer.components_ @ embedding.loadings), np.eye(2), atol=0.05)


def test_missing_cells_do_not_make_noise_look_like_structure():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5))
    X[rng.random(X.shape) < 0.5] = np.nan
    assert embed_table(frame(X)).explained_variance_ratio.sum() < 2 / 5 + 0.1


def test_two_columns_with_a_gap_keep_all_their_variance():
    X = planted()[1][:, :2]
    X[0, 0] = np.nan
    embedding = embed_table(frame(X))
    standardised = (X[1:] - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)
    assert_allclose(pdist(embedding.coordinates[1:]), pdist(standardised), atol=1e-9)
    assert_allclose(embedding.explained_variance_ratio.sum(), 1)


def test_mixed_columns_are_encoded_reported_and_written_back_unchanged(run):
    rng = np.random.default_rng(0)
    mass, day, kind = rng.integers(10, 99, 20), rng.integers(1, 29, 20), np.arange(20) % 3
    rows = [["customer_id", "name", "mass", "when", "kind", "same", "blank", "group", "skip"]]
    rows += [
        [
            f"{i**3 + 7}",
            f"n{i}x",
            f"{m}.50 kg",
            f"2024-03-{d:02}",
            "xyz"[k],
            "1",
            "",
            "pq"[i % 2],
            "u",
        ]
        for i, (m, d, k) in enumerate(zip(mass, day, kind, strict=True))
    ]
    Path("t.csv").write_text("\n".join(map(",".join, rows)))
    result = run("embed t.csv --color group --ignore skip --out o.csv --report r.html")

    assert (result.status, result.out) == (0, "")
    written = Path("o.csv").read_text()
    assert [row[:-2] for row in csv.reader(io.StringIO(written))] == rows
    indicators = np.eye(3)[kind] / np.sqrt(np.eye(3)[kind].var(axis=0).sum())
    expected = PCA(2).fit_transform(
        np.column_stack([scale(1.0 * mass), scale(1.0 * day), indicators])
    )
    assert_equal_up_to_sign(coordinates(written), expected)
    page = unescape(Path("r.html").read_text())
    for words in (
        *("customer_id was left out", "name was left out", "same was left out"),
        *("blank was left out: it is empty", "standardised: 'mass'", "days: 'when'"),
        *("one number: 'kind'", "group colours the plot", "as asked: 'skip'"),
    ):
        assert words in result.err
        assert words in page


def test_names_that_look_like_patterns_are_only_names():
    X = planted()[1][:, :3]
    table = pl.DataFrame({"*": X[:, 0], "^a$": X[:, 1], "c": X[:, 2], "^b$": [0, 1, 2] * 20})
    embedding = embed_table(table, color="^b$")
    assert_equal_up_to_sign(embedding.coordinates, PCA(2).fit_transform(scale(X)))
    assert embedding.color.to_list() == ["0", "1", "2"] * 20


def test_a_dimension_without_variance_is_zero_and_taken_names_gain_a_prefix():
    x = np.arange(9.0) ** 2
    embedding = embed_table(pl.DataFrame({"dim_2": x, "b": 3 * x, "c": -x}))
    assert embedding.names == ("occam_dim_1", "occam_dim_2")
    assert_allclose(abs(embedding.coordinates), np.outer(abs(scale(x)), [3**0.5, 0]))
    assert "0 in every row: occam_dim_2" in embedding.notes[-1]


@pytest.mark.parametrize(("color", "dimensions"), [("<i>$x^$", 1), ("<u>$\\y$", 3)])
def test_users_text_stays_text(run, color, dimensions):
    X = planted(20)[1]
    labels = ["<script>alert(1)</script>", "$\\bad{$", "_hidden", None] * 5
    frame(X).hstack([pl.Series("<i>$x^$", labels), pl.Series("<u>$\\y$", X[:, 0])]).write_csv(
        "t.csv"
    )
    assert run(f"embed t.csv --color {color} --dimensions {dimensions}").status == 0

    page = Path("t.embed.html").read_text()
    assert not re.search(r"<(script|i>|u>|image|img|link)", page)
    texts = [unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)", page)]
    assert color in texts
    assert page.count("<svg") == max(dimensions - 1, 1)
    assert dimensions == 3 or {"$\\bad{$ (5)", "_hidden (5)", "missing (5)"} <= set(texts)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("t.csv --method tsne", "Choose from pca, ppca"),
        ("t.csv --dimensions 0", "--dimensions"),
        ("t.csv --dimensions 6", "at most 5 dimensions"),
        ("t.csv --dimensions 5 --method ppca", "at most 4 dimensions"),
        ("t.csv --method gplvm", "at most 2,000 rows"),
        ("t.csv --color nope", "no column 'nope'"),
        ("t.csv --ignore a,b,c,d", "Only one column"),
        ("t.csv --ignore a,b,c,d,e", "No column is left"),
        ("t.csv --out t.csv", "overwrite the table"),
        ("t.csv --report t.csv", "overwrite the table"),
        ("t.csv --out x --report x", "overwrite the coordinates"),
        ("t.csv --report model.occam", "End its name in .html"),
        ("t.csv --out no/o.csv", "does not exist"),
        ("two.csv --report r.html", "at least 3 rows"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_bad_input_gets_one_line_and_touches_no_file(run, line, words):
    frame(planted(2001)[1]).write_csv("t.csv")
    Path("two.csv").write_text("a,b\n1,5\n2,3\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(f"embed {line}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_second_run_replaces_its_report_with_the_same_bytes(run):
    frame(planted(10)[1]).write_csv("t.csv")
    first = run("embed t.csv"), Path("t.embed.html").read_bytes()
    assert (run("embed t.csv"), Path("t.embed.html").read_bytes()) == first
