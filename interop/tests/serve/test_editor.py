"""The console's SQL page, in Chromium."""

import re
import zipfile
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from kit.browser import visiting

ENDLESS = "select max(a.n + b.n + c.n) from numbers a, numbers b, numbers c"
HOSTILE = "<img src=x onerror=alert(1)></script>"


@pytest.fixture
def open_sql(browser, server):
    """Opens a link to the page, given its parameters."""
    with ExitStack() as pages:

        def open_page(q="", *, on=server, options=None, **params):
            link = f"#/sql?{urlencode({'q': q, **params}, doseq=True)}"
            page = pages.enter_context(visiting(browser, on, link, **(options or {})))
            expect(editor(page)).to_be_focused()
            return page

        yield open_page


def editor(page):
    return page.locator("#sql-text")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def run(page, outcome):
    editor(page).press("Control+Enter")
    expect(page.locator(".sql-outcome")).to_have_text(outcome)
    expect(page.locator("#sql-run")).to_have_class("primary")


def download(page, name):
    with page.expect_download() as saved:
        button(page, f"Download every row as {name}").click()
    return saved.value.path()


def test_colours_and_errors_keep_their_places_after_wide_characters(open_sql):
    page = open_sql()
    editor(page).fill("-- 😀\nselect '𠮷' `城市`, upper('a') from where")
    expect(page.locator(".sql-string")).to_have_text(["'𠮷'", "'a'"])
    expect(page.locator(".sql-function")).to_have_text("upper")
    expect(page.locator(".sql-wrong")).to_have_text("where")
    button(page, "Line 2, column 34").click()
    assert editor(page).evaluate("it => it.value.slice(it.selectionStart, it.selectionEnd)") == "where"
    page.keyboard.type("numbers")
    expect(page.locator(".sql-syntax")).to_be_empty()


def test_the_colours_wrap_as_the_text_does(open_sql):
    line = "select\t'订单，（金额）。「好」😀' as `城市`, concat(a,b)>=c " * 9  # noqa: RUF001
    page = open_sql("\n\n".join(line[start:] for start in range(30)) + "x" * 400 + "\n")
    expect(page.locator(".sql-keyword").first).to_be_visible()
    heights = "it => { it.style.height = 0; return [it.scrollHeight, it.previousSibling.offsetHeight] }"
    for width in [1280, 777, 420]:
        page.set_viewport_size({"width": width, "height": 760})
        text, layer = editor(page).evaluate(heights)
        assert text == layer


def test_completion_is_taken_by_tab_and_can_be_undone(open_sql):
    page = open_sql(db="shop")
    page.keyboard.type("select * from cus")
    expect(page.locator(".sql-completions li")).to_have_text(["customerstable"])
    page.keyboard.press("Control+Space")
    expect(editor(page)).to_have_attribute("aria-activedescendant", "sql-completions-0")
    page.keyboard.press("Tab")
    expect(editor(page)).to_have_value("select * from customers")
    page.keyboard.press("Control+z")
    expect(editor(page)).to_have_value("select * from cus")


def test_enter_rewrites_no_alias_and_tab_leaves_the_editor(open_sql):
    page = open_sql()
    page.keyboard.type("  select 1 as c")
    expect(page.get_by_role("listbox")).to_be_visible()
    page.keyboard.press("Enter")
    expect(editor(page)).to_have_value("  select 1 as c\n  ")
    page.keyboard.press("Shift+Tab")
    expect(button(page, "Copy link")).to_be_focused()


def test_an_input_method_composes_in_the_editor(open_sql):
    page = open_sql(options={"locale": "zh-CN"})
    page.keyboard.type("select '")
    method = page.context.new_cdp_session(page)
    method.send("Input.imeSetComposition", {"text": "bei jing", "selectionStart": 8, "selectionEnd": 8})
    expect(editor(page)).not_to_have_css("color", "rgba(0, 0, 0, 0)")
    method.send("Input.insertText", {"text": "北京"})
    page.keyboard.type("'")
    expect(page.locator(".sql-string")).to_have_text("'北京'")
    run(page, "1 行")
    expect(page.get_by_role("gridcell", name="北京")).to_be_visible()


def test_a_script_stops_at_its_first_failure_which_is_marked(open_sql):
    page = open_sql("use shop; set hivevar:v='𠮷野家'; select 7;\nselect ${v}, amout from orders; use default")
    run(page, "Failed")
    expect(page.locator(".sql-wrong")).to_have_text("amout")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Line 2, column 14.*Hint: .*amount"))
    expect(page.locator(".sql-steps")).to_contain_text("1 not run")
    expect(page.get_by_label("Database")).to_have_value("shop")
    page.get_by_role("button", name="select 7").click()
    expect(page.get_by_role("gridcell", name="7")).to_be_visible()


def test_only_the_selection_runs_in_the_chosen_database(open_sql):
    page = open_sql("nonsense;\nselect * from customers")
    page.get_by_label("Database").select_option("shop")
    editor(page).press("Control+End")
    editor(page).press("Shift+Home")
    run(page, "4 rows")


def test_a_query_goes_on_behind_another_page_until_it_is_cancelled(open_sql):
    page = open_sql(ENDLESS)
    page.locator("#sql-run").click()
    expect(page.locator(".sql-outcome")).to_have_text("Running")
    page.get_by_role("link", name="Lineage").click()
    expect(editor(page)).to_have_count(0)
    page.get_by_role("link", name="SQL").click()
    expect(editor(page)).to_have_value(ENDLESS)
    button(page, "Cancel").click()
    expect(page.locator(".sql-outcome")).to_have_text("Cancelled")
    editor(page).fill("select 1")
    run(page, "1 row")


def test_rows_come_on_demand_and_a_download_has_them_all(open_sql):
    page = open_sql("select n from numbers union all select -n - 1 from numbers")
    run(page, "First 1,000 rows")
    for thousands in range(2, 11):
        button(page, "More rows").click()
        expect(page.locator(".sql-outcome")).to_have_text(f"First {thousands},000 rows")
    expect(button(page, "More rows")).to_have_count(0)
    header, *lines = download(page, "CSV").read_text().splitlines()
    assert (header, sorted(map(int, lines))) == ("\ufeffn", list(range(-10_000, 10_000)))


def test_old_statements_are_closed(open_sql):
    page = open_sql("select n from numbers;" * 70 + "select 1")
    run(page, "1 row")
    editor(page).fill("select n from numbers;" * 8)
    for _ in range(9):
        run(page, "First 1,000 rows")


def test_a_workbook_holds_no_formula_and_a_failure_saves_no_file(open_sql):
    page = open_sql("select '=1+1' `=甲`, -1.5 n")
    run(page, "1 row")
    sheet = zipfile.ZipFile(download(page, "Excel")).read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet and all(cell in sheet for cell in ["<t>=甲</t>", "<t>=1+1</t>", "<v>-1.5</v>"])

    saved = []
    page.on("download", lambda file: saved.append(file))
    editor(page).fill("select space(40000)")
    run(page, "1 row")
    button(page, "Download every row as Excel").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was downloaded")
    assert not saved


def test_a_link_carries_the_chart_and_runs_nothing(open_sql, start_server):
    writable = start_server("--allow-writes")
    script = "insert into customers values (5, '赵', '北京');\nselect city, count(*) `a&b` from customers group by city"
    page = open_sql(script, db="shop", on=writable, options={"permissions": ["clipboard-read", "clipboard-write"]})
    run(page, "4 rows")
    button(page, "Chart").click()
    button(page, "Lines").click()
    button(page, "Copy link").click()
    expect(page.get_by_text("Link copied")).to_be_visible()

    other = page.context.new_page()
    other.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(editor(other)).to_have_value(script)
    expect(other.locator(".sql-keyword").first).to_be_visible()
    assert writable.skep.run([], {}, "select count(*) n from shop.customers") == [{"n": "5"}]
    run(other, "4 rows")
    expect(button(other, "Lines")).to_have_attribute("aria-pressed", "true")
    expect(other.locator(".sql-legend")).to_have_text("a&b")


def test_a_reload_keeps_the_text_but_not_its_passwords(open_sql):
    page = open_sql("select 'old'")
    editor(page).fill("set db.password=hunter2; select 'new'")
    expect(page.locator(".sql-string")).to_have_text("'new'")
    button(page, "Copy link").click()
    expect(page).to_have_url(re.compile(r"%3D\*{7}%3B"))
    page.reload()
    expect(editor(page)).to_have_value("set db.password=*******; select 'new'")


def test_bars_start_at_zero_and_null_has_none(open_sql):
    page = open_sql("select stack(4, '甲', 30, '乙', -10, '丙', null, null, 20) as (k, v)", chart="bar")
    run(page, "4 rows")
    expect(page.locator(".sql-caption")).to_have_text(["甲", "乙", "丙", "NULL"])
    expect(page.locator(".sql-level")).to_have_text(["-10", "0", "10", "20", "30"])
    up, down, _ = (bar.bounding_box() for bar in page.locator(".sql-series rect").all())
    assert up["y"] + up["height"] == pytest.approx(down["y"], abs=0.1)
    assert up["height"] == pytest.approx(3 * down["height"], abs=0.1)
    page.get_by_role("img", name="Chart of v by k").focus()
    for tip in ["甲v30", "乙v-10", "丙vNULL"]:
        expect(page.locator(".sql-tip")).to_have_text(tip)
        page.keyboard.press("ArrowRight")


def test_a_column_splits_rows_into_lines_that_null_breaks(open_sql):
    query = "select cast(dt as date) d, item, amount from orders order by id"
    page = open_sql(query, db="shop", chart="line")
    run(page, "6 rows")
    page.get_by_label("Split by").select_option("item")
    expect(page.locator(".sql-legend li")).to_have_text(["龙井茶", "保温杯", "宣纸", "机械键盘", "毛笔"])
    expect(page.locator(".sql-caption")).to_have_text(["2024-03-01", "2024-03-02", "2024-03-03"])
    assert [re.sub("[^ML]", "", path.get_attribute("d")) for path in page.locator(".sql-series path").all()[:2]] == [
        "ML",
        "M",
    ]
    page.locator(".sql-canvas").hover()
    expect(page.locator(".sql-tip")).to_contain_text("2024-03-02龙井茶256.00保温杯NULL")


@pytest.mark.parametrize("kind", ["bar", "line"])
def test_extreme_numbers_are_drawn(open_sql, kind):
    page = open_sql("select id, c_double, c_bigint, c_decimal, 0 zero, 5e-324 tiny from every_type", chart=kind)
    run(page, "4 rows")
    for name in ["c_double", "c_bigint", "c_decimal", "zero"]:
        expect(page.locator(".sql-level").nth(1)).to_be_visible()
        assert not re.search("NaN|Infinity|∞", page.locator(".sql-canvas").inner_html())
        page.get_by_label(name, exact=True).uncheck()
    expect(page.locator(".sql-legend")).to_have_text("tiny")


def test_markup_stays_text_everywhere(open_sql):
    page = open_sql(f"select '{HOSTILE}' k, 1 `<b>`", x=HOSTILE, by="__proto__")
    run(page, "1 row")
    expect(page.get_by_role("gridcell", name=HOSTILE)).to_be_visible()
    button(page, "Chart").click()
    page.locator(".sql-canvas").hover()
    expect(page.locator(".sql-tip")).to_have_text(f"{HOSTILE}<b>1")
    editor(page).fill(f"select `{HOSTILE}`")
    run(page, "Failed")
    expect(page.get_by_role("alert")).to_contain_text(HOSTILE)
    expect(page.locator("main img")).to_have_count(0)
