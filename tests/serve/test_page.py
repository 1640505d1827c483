"""The four jobs, done in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import occamkit as ok

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
PATIENCE = 180_000
RESIN = "<b>resin</b>"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A phone's page. It must meet no error, ask no other server, and fit its width."""
    page, errors, asked = browser.new_page(viewport={"width": 390, "height": 800}), [], set()
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: asked.add(request.url.split("/")[2]))
    yield page
    assert (errors, len(asked)) == ([], 1)
    assert page.locator("img, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.close()


def drop(page, name, content):
    files = page.evaluate_handle(
        """([name, bytes]) => {
            const files = new DataTransfer();
            files.items.add(new File([new Uint8Array(bytes)], name));
            return files;
        }""",
        [name, list(content)],
    )
    page.locator(".drop:visible").dispatch_event("drop", {"dataTransfer": files})


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_table_becomes_a_model_and_a_report(page, ask_empty, coatings, tmp_path):
    page.goto(ask_empty.address)
    drop(page, "photo.png", bytes(range(256)))
    expect(page.get_by_text("photo.png is not a CSV")).to_be_visible()

    table = coatings.with_columns(coatings["heat"].cast(str).scatter(5, "broken"))
    drop(page, "<b>lab.csv", table.write_csv().encode())
    page.get_by_role("button", name="'broken' means no value").click()
    expect(page.get_by_role("row", name="heat")).to_contain_text("1 missing")
    page.get_by_role("checkbox", name="gloss").check()
    page.get_by_label("Use of cost").select_option("Leave out")
    page.get_by_role("button", name="Fit a model").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The fit was cancelled.")).to_be_visible()

    page.get_by_role("button", name="Fit a model").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="How good is it?")).to_be_visible()
    model = ok.load(download(page, "Download the model", tmp_path))
    assert [one["name"] for one in model.describe()["inputs"]] == ["heat", RESIN, "cure"]
    assert model.evaluation_["rmse"] < 2
    assert "How good is it?" in download(page, "Download the report", tmp_path).read_text("utf-8")


def test_the_keyboard_changes_a_row_and_all_that_is_said_of_it(page, ask, given):
    page.goto(ask.address)
    why, curve = page.locator("#why tr"), page.locator(".control", has_text="heat").locator("svg")
    expect(why.last).to_contain_text("This row")
    before = curve.inner_html()

    page.get_by_role("combobox", name="cure").press("o")
    page.get_by_role("spinbutton", name=RESIN).fill("1")
    page.get_by_role("slider", name="heat").press("End")
    heat = float(page.get_by_role("spinbutton", name="heat").input_value())
    row, gloss = {"heat": [heat], RESIN: [1], "cure": ["oven"]}, given.model.for_target("gloss")
    _, _, lower, upper, _ = gloss.predict_table(row).row(0)
    assert heat > 170
    expect(page.locator("#answer")).to_contain_text(f"from {lower:.2f} to {upper:.2f}")
    effect = gloss.explain(row)["effect_heat"][0]
    expect(why.filter(has_text="heat")).to_contain_text(f"+{effect:.1f}")
    assert curve.inner_html() != before
    assert curve.locator(".band").count() == 1

    page.get_by_role("spinbutton", name="heat").fill("900")
    expect(page.locator("#answer")).to_contain_text("heat is outside the training range")
    page.get_by_role("radio", name="gloss").press("ArrowDown")
    expect(page.locator("#how")).to_contain_text("cost")
    page.get_by_role("tab", name="What if").press("ArrowRight")
    expect(page.get_by_text("Drop your new rows here")).to_be_visible()


def test_new_rows_come_back_with_their_predictions(page, ask, given, coatings, tmp_path):
    page.goto(ask.address)
    page.get_by_role("tab", name="New rows").click()
    drop(page, "short.csv", coatings.drop("heat").write_csv().encode())
    expect(page.get_by_text("There is no column 'heat' in short.csv")).to_be_visible()

    coatings[:3].write_excel(tmp_path / "new.xlsx")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose another file").press("Enter")
    chooser.value.set_files(tmp_path / "new.xlsx")
    found = ok.read_table(download(page, "Download new_predictions.xlsx", tmp_path))
    expect(page.locator(".sheet")).to_contain_text("<img src=x")
    predicted = given.model.predict(coatings[:3])["gloss"]
    assert found["gloss_predicted"].to_list() == pytest.approx(predicted)


@pytest.mark.usefixtures("warm_fits")
def test_an_open_page_keeps_its_model_when_another_is_fitted(page, ask_empty, coatings):
    def fit(target):
        table = coatings.select("heat", target).write_csv().encode()
        ask_empty.ending(ask_empty(f"/api/files/fit?target={target}&models=linear", table))

    fit("gloss")
    page.goto(ask_empty.address)
    expect(page.get_by_text("Predicted gloss")).to_be_visible()
    fit("cost")
    with page.expect_response("**/api/profile?*") as asked:
        page.get_by_role("slider").press("ArrowRight")
    assert list(asked.value.json().get("predictions", ())) == ["gloss"]


def test_goals_give_the_next_experiments(page, ask, given, tmp_path):
    page.goto(ask.address)
    page.get_by_role("tab", name="Next experiments").click()
    page.get_by_role("combobox", name="cost").select_option("below")
    page.get_by_label("cost, value").fill("8")
    page.get_by_text("Limit the inputs").click()
    page.get_by_role("combobox", name="cure").select_option("fixed at air")
    page.get_by_role("combobox", name="heat").select_option("between")
    page.get_by_label("heat, value").fill("30")
    page.get_by_label("heat, upper value").fill("90")
    page.get_by_label("Number of runs").fill("2")
    page.get_by_role("button", name="Suggest experiments").click()

    found = ok.read_table(download(page, "Download coatings_next.csv", tmp_path))
    limits = {"factors": {"heat": (30, 90)}, "fix": {"cure": "air"}}
    own = given.model.suggest(goals={"gloss": "max", "cost": "<8"}, count=2, **limits)
    assert found["heat", RESIN, "cure"].rows() == own["heat", RESIN, "cure"].rows()
