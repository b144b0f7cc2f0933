"""in_notebook.py PICTURE: runs fxlens.show in a real JupyterLab, in Chromium, and saves a picture.

Its Python needs jupyterlab, playwright, PyTorch and fxlens.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

RECORDING = Path(__file__).resolve().parents[2] / "resources/samples/fusion_run.fxlens"
CELLS = [
    "import fxlens, torch\n"
    "model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.GELU())\n"
    "fxlens.show(torch.export.export(model, (torch.ones(2, 4),)))",
    f"fxlens.show({str(RECORDING)!r})",
]


def start_lab(folder):
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python"}},
        "cells": [{**blank, "source": source} for source in CELLS],
    }
    (folder / "show.ipynb").write_text(json.dumps(notebook))
    own = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    return subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
        + ["--port=0", "--log-level=ERROR", "--LabApp.news_url=None"]
        + ["--LabApp.extension_manager=readonly"]
        + ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"],
        cwd=folder,
        env={**os.environ, **own, "JUPYTER_TOKEN": secrets.token_hex()},
    )


def address_of(lab, folder):
    while not (files := [f for f in folder.glob("RUNTIME/jpserver-*.json") if f.stat().st_size]):
        assert lab.poll() is None, "JupyterLab has ended"
        time.sleep(0.2)
    server = json.loads(files[0].read_text())
    return f"{server['url']}lab/tree/show.ipynb?token={server['token']}"


def use(page, address):
    page.goto(address)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu [data-command='runmenu:run-all']").click()

    picture = page.locator(".jp-OutputArea img")
    picture.wait_for()
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
    assert "gelu" in picture.get_attribute("src")

    steps = page.frame_locator(".jp-OutputArea iframe")
    shown = steps.locator("section.current")
    expect(shown).to_contain_text("The graph goes from")
    steps.locator("#next").click()
    expect(shown).to_contain_text("Step ")
    first = shown.get_attribute("id")
    page.keyboard.press("ArrowRight")
    expect(shown).not_to_have_attribute("id", first)
    steps.locator(f"nav a[href='#{first}']").click()
    expect(shown).to_have_attribute("id", first)
    expect(shown.locator("svg").first).to_be_visible()


def main():
    expect.set_options(timeout=300_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        lab = start_lab(Path(folder))
        try:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
            )
            page = browser.new_page(viewport={"width": 1500, "height": 1500})
            page.set_default_timeout(300_000)
            try:
                use(page, address_of(lab, Path(folder)))
            finally:
                page.screenshot(path=sys.argv[1])
        finally:
            lab.terminate()
            lab.wait()
    print("all passed")


if __name__ == "__main__":
    main()
