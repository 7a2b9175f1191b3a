"""The console's frame, and its pages for tables, pipelines and lineage, in Chromium."""

import os
import re
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from kit.browser import visiting
from kit.patience import SECONDS
from kit.server import serving
from kit.skep import Skep

HERE = Path(__file__).parent
MARKUP = "<img src=x onerror=alert(1)><b>#?&%"


def run_night(skep, folder):
    store = folder / "store.db"
    items = [("龙井茶", "茶叶"), ("保温杯", "家居"), ("宣纸", "文房")]
    with closing(sqlite3.connect(store)) as database, database:
        database.executescript(
            "create table item (name text, kind text); create table sale (day text, item text, amount real);"
            "create table report (dt text, amount real)"
        )
        database.executemany("insert into item values (?, ?)", items)
        sales = [(f"2024-03-{day:02}", name, 10 * day) for day in range(1, 17) for name, _ in items]
        database.executemany("insert into sale values (?, ?, ?)", [*sales, ("2024-03-16", "宣纸", -999)])
    command = [os.environ["SKEP"], "run", HERE / "night.toml", "--start", "2024-03-01", "--end", "2024-03-16"]
    environment = {**skep.environment, "STORE": str(store)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=SECONDS)
    assert "2024-03-16 no negative sales" in done.stderr, done.stderr


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    skep = Skep(folder / "home", "Asia/Shanghai")
    odd = [
        f"CREATE DATABASE odd COMMENT '{MARKUP}'",
        f"CREATE TABLE odd.`{MARKUP}` (`{MARKUP}` string COMMENT '{MARKUP}') COMMENT '{MARKUP}' "
        f"PARTITIONED BY (k string) TBLPROPERTIES ('note' = '{MARKUP}')",
        f"INSERT INTO odd.`{MARKUP}` PARTITION (k = '{MARKUP}') VALUES ('{MARKUP}')",
        f"CREATE VIEW odd.v AS SELECT * FROM odd.`{MARKUP}`",
        "CREATE TABLE hours (n int) PARTITIONED BY (hour int)",
        "ALTER TABLE hours ADD " + " ".join(f"PARTITION (hour = {hour})" for hour in range(60)),
    ]
    skep.run([(HERE / "warehouse.sql").read_text(), *odd], {}, None)
    run_night(skep, folder)
    with serving(skep) as server:
        yield server


@pytest.fixture
def visit(browser, site):
    with ExitStack() as pages:
        yield lambda link, **options: pages.enter_context(visiting(browser, site, link, **options))


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_shared_link_survives_the_login_and_logging_out_hides_it(visit, site):
    page = visit("#/tables/shop/orders?tab=preview", logs_in=False)
    expect(page.get_by_label("Password")).to_be_focused()
    page.keyboard.type("guess\n")
    expect(page.get_by_role("alert")).to_have_text("The password is wrong.")
    page.keyboard.type(f"{site.password}\n")
    expect(page.get_by_role("gridcell", name="机械键盘")).to_be_visible()
    assert page.context.cookies() == []
    tab = page.context.new_page()
    tab.goto(page.url)
    expect(tab.get_by_role("gridcell", name="机械键盘")).to_be_visible()
    tab.close()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Password")).to_be_visible()


def test_a_lost_login_brings_the_form_back(visit):
    page = visit("#/tables/shop")
    expect(page.get_by_role("cell", name="订单")).to_be_visible()
    page.evaluate("localStorage.clear()")
    page.get_by_role("link", name="Lineage").click()
    expect(page.get_by_label("Password")).to_be_focused()


def test_the_keyboard_alone_finds_a_table_and_reads_its_cells(visit):
    page = visit("", permissions=["clipboard-read"])
    tab_to(page, page.get_by_label("Filter tables"))
    page.keyboard.type("custom")
    expect(page.locator(".names a")).to_have_text(["shop", "customers"])
    press(page, "Tab", "ArrowDown", "Enter")
    expect(page.get_by_role("cell", name="客户编号")).to_be_visible()
    expect(page.get_by_role("link", name="customers")).to_be_focused()
    tab_to(page, page.get_by_role("link", name="Preview"))
    press(page, "Enter")
    tab_to(page, page.get_by_role("grid"))
    press(page, "ArrowDown", "ArrowRight", "Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == "张伟"
    press(page, "Control+End")
    expect(page.locator("[role=gridcell].active.null")).to_have_text("NULL")


def test_a_grid_of_many_rows_makes_elements_of_few(visit):
    page = visit("#/tables/shop/orders")
    expect(page.get_by_role("cell", name="金额")).to_be_visible()
    page.evaluate(
        """async () => {
            const { grid } = await import("/grid.js");
            const rows = Array.from({ length: 10000 }, (_, n) => [`row ${n}`]);
            document.querySelector("main").replaceChildren(grid([{ name: "n", type: "string" }], rows));
        }"""
    )
    page.get_by_role("grid").press("Control+End")
    expect(page.get_by_role("gridcell", name="row 9999")).to_be_in_viewport()
    assert page.get_by_role("row").count() < 60
    page.get_by_role("gridcell", name="row 9995").click()
    press(page, "ArrowUp")
    expect(page.locator(".grid-detail")).to_contain_text("row 9994")


def test_partitions_are_paged_and_each_page_has_a_link(visit):
    page = visit("#/tables/default/hours?tab=partitions")
    page.get_by_role("button", name="Next page").click()
    expect(page).to_have_url(re.compile("offset=50"))
    page.reload()
    expect(page.get_by_text("51\N{EN DASH}60 of 60")).to_be_visible()
    page.get_by_label("Filter partitions").fill("=42")
    expect(page.locator("tbody a")).to_have_text(["hour=42"])


def test_markup_in_names_comments_and_values_stays_text(visit):
    page = visit("#/tables/odd")

    def shows(selector, text=MARKUP):
        expect(page.locator(selector).first).to_contain_text(text)
        expect(page.locator("main img")).to_have_count(0)

    shows(".content > p")
    page.locator("tbody a").first.click()
    shows("h1")
    shows("tbody td:last-child")
    for tab, selector in [("Preview", "[role=gridcell]"), ("Properties", "tbody"), ("Partitions", "tbody a")]:
        page.get_by_role("link", name=tab).click()
        shows(selector)
    page.locator("tbody a").click()
    expect(page.get_by_role("table", name="Files").get_by_role("row")).to_have_count(2)
    page.locator("main").get_by_role("link", name="Lineage").click()
    shows(".node.focus title")
    page.goto(f"/#/tables/odd/no{MARKUP.split('#')[0]}")
    shows("[role=alert]", "<img src=x")


def test_a_pipeline_opens_on_its_failure_and_the_keys_walk_its_days(visit):
    page = visit("#/pipelines")
    detail = page.locator(".attempt")
    expect(detail.get_by_role("heading")).to_have_text("no negative sales2024-03-16")
    expect(detail.get_by_role("alert")).to_be_visible()
    shapes = page.locator(".key path").evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    assert len(set(shapes)) == 8
    tab_to(page, page.get_by_role("gridcell", name="Failed"))
    press(page, "ArrowLeft", "ArrowUp")
    page.reload()
    expect(detail.get_by_role("heading")).to_have_text("daily sales2024-03-15")
    expect(detail).to_contain_text("StateDoneRows3")


def test_lineage_runs_from_sources_to_exports_and_can_be_narrowed(visit):
    page = visit("#/lineage")
    chain = ["store.sale", "ods.sale", "dws.sales", "dws.totals", "store.report"]
    lefts = [page.get_by_role("link", name=name, exact=True).bounding_box()["x"] for name in chain]
    assert lefts == sorted(set(lefts))
    expect(page.locator(".edge.loop")).to_have_count(1)
    page.get_by_role("link", name="Focus on shop.orders").press("Enter")
    expect(page.locator(".node .name")).to_have_count(4)
    assert set(page.locator(".node .name").all_text_contents()) == {"orders", "city_sales", "totals", "report"}
    page.get_by_role("link", name="shop.city_sales", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("shop.city_sales")


def test_any_graph_is_laid_out_with_no_overlap_and_only_cycles_run_backwards(visit):
    faults = visit("#/lineage").evaluate(
        """async () => {
            const { layout, kin } = await import("/lineage/layout.js");
            let seed = 1;
            const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
            return Array.from({ length: 200 }, () => {
                const count = 1 + below(25);
                const pairs = Array.from({ length: below(40) }, () => [below(count), below(count)]);
                const edges = pairs.filter(([from, to]) => from !== to);
                const { spots, paths } = layout(count, edges, 50, 10);
                const overlaps = (a) => spots.some((b) => a !== b && a.layer === b.layer && Math.abs(a.y - b.y) < 49);
                const reaches = (from, to) => {
                    const found = new Set([from]);
                    for (const node of found) edges.forEach(([a, b]) => a === node && found.add(b));
                    return found.has(to);
                };
                const isRight = ([from, to], at) => kin(from, edges).has(to) && (paths[at].isBackward
                    ? spots[from].layer > spots[to].layer && reaches(to, from)
                    : spots[from].layer < spots[to].layer);
                return spots.some(overlaps) || !edges.every(isRight) ? edges : null;
            }).filter(Boolean);
        }"""
    )
    assert faults == []


def test_the_language_and_the_theme_follow_the_browser_until_they_are_switched(visit):
    page = visit("#/pipelines", locale="zh-CN", color_scheme="dark")
    expect(page.get_by_role("gridcell", name="失败")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 20, 18)")
    page.get_by_role("button", name="深色主题").press("Enter")
    page.get_by_role("button", name="English").press("Enter")
    expect(page.get_by_role("button", name="中文")).to_be_focused()
    page.reload()
    expect(page.get_by_role("gridcell", name="Failed")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 246, 243)")
