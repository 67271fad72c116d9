"""`convkit report`. Its page is drawn by Chromium."""

import html
import json
import re
from dataclasses import replace

import pytest
from convkit_model.device import meters
from convkit_model.report import forms
from convkit_model.report.figures import Block, Layer, Report, Totals
from convkit_model.target.cores import CORES
from harness import COMPILER, Sketch, convkit, generate
from rich.console import Console
from test_build import output_of
from test_operators import SAME, conv, pool, softmax

MEASURE = """<iframe src="page.html" width=1100 height=900></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const box = it => ['x', 'y', 'width', 'height'].map(key => it.getBoundingClientRect()[key]);
  document.querySelector('pre').textContent = JSON.stringify({
    text: page.body.innerText, chart: all('svg').map(box)[0], blocks: all('rect').map(box),
    bars: all('.bar').map(box), foreign: all('script, img, link, [src], [href]').length});
}</script>"""


def report_of(capfd, path, *words):
    status, out, err = convkit(capfd, "report", path, "--json", *words)
    assert status == 0, err
    return json.loads(out)


def test_a_cortex_m4s_figures_are_those_of_the_users_own_build(tmp_path, capfd):
    s = Sketch("int8")
    x = conv(s, s.input([1, 24, 16, 4]), [1, 24, 16, 16], 1, 4)
    pool(s, "MAX", x, [1, 6, 4, 16], 4, 4, SAME)
    path, page = s.save(tmp_path / "m"), tmp_path / "page.html"
    found = report_of(capfd, path, "--target", "cortex-m4", "--html", page)
    totals, layers = found["totals"], found["layers"]
    assert found["cost_unit"] == "modelled cycles" and "Modelled cycles" in page.read_text()
    assert [(it["name"], it["multiply_adds"]) for it in layers] == [
        ("0 CONV_2D", 24 * 16 * 16 * 4),
        ("1 MAX_POOL_2D", 0),
    ]
    assert (
        layers[0]["algorithm"] == "paired gemm" and 1 < layers[0]["cost"] / (24 * 16 * 16 * 4) < 6
    )
    assert sum(it["cost"] for it in layers) == pytest.approx(totals["cost"], abs=100)
    assert 200 < totals["stack_bytes"] < 1024

    halfway, least = found["smaller"]
    assert totals["arena_bytes"] > halfway["arena_bytes"] > least["arena_bytes"]
    assert totals["cost"] < halfway["cost"] <= least["cost"]
    compiler = f"{CORES['cortex-m4']} -ffunction-sections -fdata-sections"
    done = generate(path, tmp_path, "--max-arena", least["arena_bytes"], compiler=compiler)
    assert f"({least['weight_bytes']} of weights" in done.stdout
    assert f"an arena of {least['arena_bytes']} bytes" in done.stdout
    roots = "-Wl,--gc-sections,-e,net_run,-u,net_input,-u,net_output"
    output_of(
        *compiler.split(), "-nostartfiles", roots, tmp_path / "net.o", "-o", tmp_path / "image"
    )
    linked = int(output_of("arm-none-eabi-size", tmp_path / "image").splitlines()[1].split()[0])
    assert linked == least["flash_bytes"] == least["weight_bytes"] + least["code_bytes"]


def two_softmaxes(path):
    """The second has eight times the work."""
    s = Sketch("int8")
    for rows in (8, 64):
        softmax(s, s.input([rows, 100]))
    return s.save(path)


@pytest.mark.parametrize(
    ("words", "unit", "said"),
    [
        (["--target", "cortex-m55"], "instructions", "counted under QEMU"),
        (["--target", "cortex-a55"], "modelled cycles", "modelled for cortex-a55"),
        (["--target", "cortex-m4"], "instructions", "this QEMU does not take the model's plugin"),
    ],
)
def test_each_meter_says_what_it_counts(words, unit, said, tmp_path, capfd, monkeypatch):
    if "plugin" in said:
        monkeypatch.setattr(meters, "built_plugin", lambda *_: None)
    found = report_of(capfd, two_softmaxes(tmp_path / "m"), *words)
    assert found["cost_unit"] == unit and said in " ".join(found["notes"])
    assert {block["kind"] for block in found["arena"]} <= {"input", "output"}
    small, large = (layer["cost"] for layer in found["layers"])
    assert 7 < large / small < 8.2 and 5 < large / 6400 < 100
    assert small + large == pytest.approx(found["totals"]["cost"], abs=200)


def test_code_that_cannot_run_here_still_has_its_sizes(tmp_path, capfd):
    found = report_of(
        capfd, two_softmaxes(tmp_path / "m"), "--compiler", "arm-none-eabi-g++ -mcpu=cortex-r5"
    )
    assert found["totals"]["flash_bytes"] > 1000 and found["totals"]["arena_bytes"] > 7200
    assert found["totals"]["cost"] is found["totals"]["stack_bytes"] is found["cost_unit"] is None
    assert "Its stack and its speed are unknown" in found["notes"][0]


def test_this_machine_is_timed(tmp_path, capfd):
    status, out, _ = convkit(capfd, "report", two_softmaxes(tmp_path / "m"), "--compiler", COMPILER)
    assert status == 0 and "Time, us" in out and "Time is measured on this machine" in out
    assert re.search(r"1 SOFTMAX +64x100 .* \d+\.\d\d *$", out, re.M)
    assert re.search(r"A run +[\d,.]+ microseconds", out)


NAME = '</td><script>document.write("broken")</script><img src=x> [bold]&amp;'
TOTALS = Totals(3000, 1000, 2000, 400, 0, 100, 4000)
MADE_UP = Report(
    NAME,
    "cortex-m4",
    NAME,
    "dsp",
    "modelled cycles",
    TOTALS,
    [Totals(3100, 1000, 2100, 300, 0, 150, 5000)],
    [Layer(NAME, "1x4", "direct", 9, 8, 7, 3000), Layer("1 ADD", "1x4", "", 0, 0, 7, 1000)],
    [Block(NAME, "input", 0, 0, 0, 100), Block("b", "tensor", 0, 1, 100, 300)],
    [NAME],
)


def test_a_narrow_terminal_breaks_no_word_or_figure():
    layer = Layer(
        "10 DEPTHWISE_CONV_2D + ADD",
        "1x112x112x32",
        "depthwise on planes",
        3612672,
        511,
        802816,
        4000000,
    )
    console = Console(width=80, record=True, markup=False)
    forms.show(replace(MADE_UP, layers=[layer], notes=[], model="m"), console)
    words = console.export_text().split()
    assert {"DEPTHWISE_CONV_2D", "1x112x112x32", "depthwise", "3,612,672", "4,000,000"} <= set(
        words
    )


def test_a_browser_draws_the_page_to_scale_and_names_stay_text(tmp_path):
    (tmp_path / "page.html").write_text(forms.as_page(MADE_UP))
    (tmp_path / "measure.html").write_text(MEASURE)
    browser = "chromium-headless-shell --no-sandbox --allow-file-access-from-files --dump-dom"
    dumped = output_of(
        *browser.split(),
        f"--user-data-dir={tmp_path}/profile",
        (tmp_path / "measure.html").as_uri(),
    )
    drawn = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dumped)[1]))
    assert drawn["text"].count(NAME) == 4 and drawn["foreign"] == 0
    assert "MAX_ARENA 300 costs +25.0% modelled cycles, +100 bytes of flash" in drawn["text"]
    assert drawn["bars"][0][2] == pytest.approx(3 * drawn["bars"][1][2], abs=1) != 0
    x, y, width, height = drawn["chart"]
    assert drawn["blocks"] == [
        pytest.approx([x, y + height * 3 / 4, width / 2, height / 4], abs=1),
        pytest.approx([x, y, width, height * 3 / 4], abs=1),
    ]
