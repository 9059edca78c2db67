import re
from dataclasses import dataclass

import pandas as pd
import pytest

from latentia.reports.page import Chart, Page, Section, render
from latentia.reports.style import RC, WIDTH, panels
from latentia.results import Result

PAPER = 680  # CSS pixels across A4, within the page's margins


@dataclass(frozen=True, kw_only=True, repr=False)
class Example(Result):
    command = "example"

    def headline(self):
        return "The headline."


@pytest.fixture
def page(chromium):
    wide = {f"quantity_number_{n}": [f"0.{n}1 [0.888, 0.999]", f"0.{n}2"] * 20 for n in range(14)}
    names = {"subject": [f"MW{n // 2}" for n in range(40)], "condition": ["a", "b"] * 20}
    table = pd.DataFrame(names | wide | {"note": ["a long note " * 20, "x" * 200] * 20})
    chart = Chart("empty", "A caption.", lambda: panels()[0])
    layout = Page("Title", [Section("Results", [table, table.iloc[:2, :3], pd.DataFrame(), chart])])
    page = chromium.new_page()
    page.set_content(render(layout, Example(notices=("Left out <3> rows.",))))
    yield page
    page.close()


def test_printing_keeps_every_column_on_the_paper(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PAPER, "height": 900})
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator("td, th, img").evaluate_all(edges)) <= PAPER
    *parts, _ = (head.split() for head in page.locator("thead:visible").all_inner_texts())
    assert {tuple(part[:2]) for part in parts} == {("subject", "condition")}
    assert [name for part in parts for name in part[2:]] == [
        *(f"quantity_number_{n}" for n in range(14)),
        "note",
    ]


def test_on_a_phone_figures_stay_legible_and_notices_come_first(page):
    page.set_viewport_size({"width": 360, "height": 700})
    scale = page.locator("img").bounding_box()["width"] / (72 * WIDTH)
    assert RC["font.size"] * scale >= 10
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert re.search(r"The headline.*Left out <3> rows.*Results", page.inner_text("body"), re.S)
    assert page.locator("table:visible").count() == 2
