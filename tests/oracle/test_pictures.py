"""Pictures and the report, in the programs that people open them with: Chromium and Graphviz."""

import itertools
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

import network
import workloads

EXAMPLES = Path(__file__).parents[2] / "examples"
SOCIAL, RAINFALL = EXAMPLES / "social" / "model.toml", EXAMPLES / "rainfall" / "model.toml"
HOSTILE = ["<script>alert(1)</script>", 'a"b&c', "&amp; \\N ]]> -->"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file. The page must log nothing, raise no dialog, and ask for nothing but itself."""
    page, events, opened = browser.new_page(), [], set()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, events.append)
    page.on("request", lambda request: request.url in opened or events.append(request.url))

    def open_file(path):
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert not events


@pytest.fixture
def hostile(tmp_path):
    """A model in which each hostile name is a node, a state and an output, and one is the template."""
    rows = [{"from": a, "on": b, "to": {b: 1}, "seen": 7} for a in HOSTILE for b in HOSTILE]
    template = {"initial": HOSTILE[0], "states": {name: name for name in HOSTILE}, "transitions": rows}
    nodes = {name: {"template": HOSTILE[0], "inputs": [HOSTILE[k - 1]]} for k, name in enumerate(HOSTILE)}
    network.save({"templates": {HOSTILE[0]: template}, "nodes": nodes}, path := tmp_path / "<b>model.toml")
    return path


def texts(svg, tag="text"):
    return [element.text for element in ElementTree.fromstring(svg).iter(SVG + tag)]


def test_names_are_plain_text_in_the_report(ioanet, visit, hostile, tmp_path):
    question = f'P=? [ F<=L "{HOSTILE[0]}"="{HOSTILE[0]}" ]'
    ioanet("show", hostile, question, "--const", "L=0:3", "-o", tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.locator("script, b").count() == 0
    assert page.title() == hostile.name
    assert page.locator("td code").first.text_content() == question
    for where in ("td", "svg text"):
        assert set(HOSTILE) <= set(page.locator(where).all_text_contents())
    assert page.locator("tr.thin").count() == 9


def test_names_are_plain_text_in_svg_and_dot(ioanet, hostile, tmp_path):
    ioanet("show", hostile, "-o", tmp_path / "model.svg")
    ioanet("show", hostile, "-o", tmp_path / "model.dot")
    by_graphviz = subprocess.run(["dot", "-Tsvg", tmp_path / "model.dot"], capture_output=True, check=True).stdout
    for svg in ((tmp_path / "model.svg").read_bytes(), by_graphviz):
        assert all(texts(svg).count(name) >= 2 for name in HOSTILE)


def test_the_report_has_the_answers_and_the_data(ioanet, visit, tmp_path):
    (props := tmp_path / "rain.props").write_text('"wet": P=? [ X^2 Acopiara=rain ]')
    ioanet("show", RAINFALL, "--props", props, "-o", tmp_path / "report.html")
    [result] = ioanet("check", RAINFALL, "--props", props)["results"]
    page = visit(tmp_path / "report.html")
    assert float(page.locator("td.answer").inner_text().split()[0]) == pytest.approx(result["value"], abs=1e-4)
    rows = network.load(RAINFALL)["templates"]["station"]["transitions"]
    assert page.locator("td.number").all_inner_texts() == [str(row["seen"]) for row in rows]


@pytest.mark.parametrize("model", [SOCIAL, RAINFALL])
def test_no_text_is_cut_off_or_covered_by_other_text(ioanet, visit, tmp_path, model):
    ioanet("show", model, "-o", tmp_path / "model.svg")
    whole, *boxes = visit(tmp_path / "model.svg").evaluate(
        "[...document.querySelectorAll('svg, text')].map(it => it.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 30
    assert all(0 <= it["left"] and it["right"] <= whole["right"] and it["bottom"] <= whole["bottom"] for it in boxes)
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert across <= 0 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) < 3


@pytest.mark.parametrize(
    ("model", "remark"),
    [
        (workloads.epidemic(3000), "3000 nodes and 9994 edges: the 400 around p1."),
        (workloads.driven(60), "The first 40 of 60 states"),
        (workloads.ring(30), "24 more templates are not drawn"),
        (workloads.mixed(3, 0, choices=True), "choice"),
        (network.unlearned(workloads.social(6)), "6 nodes"),
    ],
)
def test_every_kind_of_model_gets_a_picture_that_fits_a_screen(ioanet, tmp_path, model, remark):
    network.save(model, tmp_path / "model.toml")
    ioanet("show", tmp_path / "model.toml", "-o", tmp_path / "model.svg")
    svg = (tmp_path / "model.svg").read_bytes()
    assert any(remark in text for text in texts(svg))
    assert float(ElementTree.fromstring(svg).get("width")) < 1800


def test_a_curve_follows_the_values(ioanet, tmp_path):
    plot = tmp_path / "curve.svg"
    results = ioanet("check", SOCIAL, "P=? [ F<=L u1=share ]", "--const", "L=0:10", "--plot", plot)["results"]
    [line] = [it.get("d") for it in ElementTree.parse(plot).iter(SVG + "path") if it.get("stroke-width") == "2.0"]
    heights = [float(point.split(",")[1]) for point in line.split()]
    shares = [(heights[0] - height) / (heights[0] - heights[-1]) for height in heights]
    assert shares == pytest.approx([it["value"] / results[-1]["value"] for it in results], abs=0.002)


def test_a_png_is_the_picture_at_twice_the_size(ioanet, visit, tmp_path):
    for name in ("model.svg", "model.png"):
        ioanet("show", RAINFALL, "-o", tmp_path / name)
    width = int(ElementTree.parse(tmp_path / "model.svg").getroot().get("width"))
    assert visit(tmp_path / "model.png").evaluate("document.images[0].naturalWidth") == 2 * width


def test_a_wrong_extension_is_refused_before_the_work(ioanet, tmp_path):
    assert ".svg or .png" in ioanet("check", SOCIAL, "P=? [ X u1=share ]", "--plot", tmp_path / "x.jpg", status=2)
    assert "report" in ioanet("show", SOCIAL, "P=? [ X u1=share ]", "-o", tmp_path / "x.svg", status=2)


def test_the_report_shows_the_fit_to_data(ioanet, visit, tmp_path):
    gauges = list(network.load(RAINFALL)["nodes"])
    network.write_observations([{gauge: ["rain"] * 60 for gauge in gauges}], table := tmp_path / "flood.csv")
    ioanet("show", RAINFALL, "P=? [ X count(rain)>=8 ]", "--against", table, "-o", tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.locator("td .warning").count() == 1
    assert "observed 1, expected 0." in page.locator("svg").first.text_content()
    assert f"{ioanet('score', RAINFALL, table)['log_likelihood_per_step']:.4f}"[:-1] in page.locator("pre").inner_text()


def test_the_demo_writes_a_report(ioanet, visit, tmp_path):
    ioanet("demo", "--runs", 300, "-o", tmp_path / "demo.html")
    drawn = visit(tmp_path / "demo.html").locator("svg text").all_text_contents()
    assert {"true", "learned", "Template sharer", "Template reader", "u7"} <= set(drawn)


def test_the_influence_matrix_has_each_pairs_largest_value(ioanet, tmp_path):
    entries = ioanet("influence", RAINFALL, "--output", "rain", "--plot", tmp_path / "matrix.svg")["influence"]
    largest = max(it["value"] for it in entries if (it["source"], it["target"]) == ("Crateús", "Acopiara"))
    assert f"Crateús → Acopiara: {largest:.6f}" in texts((tmp_path / "matrix.svg").read_bytes(), "title")


def test_a_forecast_has_a_panel_for_each_node(ioanet, tmp_path):
    ioanet("forecast", RAINFALL, "--start", "*=rain", "--plot", tmp_path / "week.svg")
    assert {"dry", "rain", *network.load(RAINFALL)["nodes"]} <= set(texts((tmp_path / "week.svg").read_bytes()))
