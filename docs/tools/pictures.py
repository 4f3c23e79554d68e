"""Make the manual's pictures: `python -m docs.tools.pictures`. It needs Chromium.

The pages are those that the tutorial's own commands write.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

from minrisk import Beta, report
from tests.test_docs import BLOCK, COMMAND

DOCS = Path(__file__).parents[1]
WIDTH, MARGIN = 900, 16

# Each page is cut off below the figure with these words, or cut down to that figure alone.
TOPS = {"report": "Cost beside the baselines", "audit": "How far each column has drifted"}
FIGURES = {"budget": "Gain against budget"}


def run_tutorial(folder):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for kind, block in BLOCK.findall((DOCS / "tutorial.md").read_text()):
        for command in COMMAND.findall(block) if kind == "console" else ():
            subprocess.run(
                ["bash", "-c", command], cwd=folder, env=os.environ | {"PATH": path}, check=True
            )


def save(name, png, margin=0):
    """A palette makes the file half the size."""
    picture = ImageOps.expand(Image.open(io.BytesIO(png)).convert("RGB"), margin, "white")
    small = picture.quantize(128, method=Image.Quantize.MAXCOVERAGE)
    small.save(DOCS / "pictures" / f"{name}.png", optimize=True)


def photograph(folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 700}, color_scheme="light")
        for name, words in (TOPS | FIGURES).items():
            page.goto((folder / f"{name}.html").as_uri())
            figure = page.locator("figure", has_text=words)
            if name in FIGURES:
                save(name, figure.screenshot(), MARGIN)
            else:
                box = figure.bounding_box()
                top = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + MARGIN}
                save(name, page.screenshot(full_page=True, clip=top))


def main():
    chart = io.BytesIO()
    report.posterior_chart(Beta(1, 1).update(successes=5, trials=8)).savefig(chart, dpi=110)
    save("posterior", chart.getvalue(), MARGIN)
    with tempfile.TemporaryDirectory() as folder:
        run_tutorial(folder)
        photograph(Path(folder))


if __name__ == "__main__":
    main()
