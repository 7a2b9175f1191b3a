"""The console in the Chromium that is on PATH."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import expect, sync_playwright

from kit.patience import SECONDS
from kit.server import Server

# Without them, Chromium calls its maker.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium() -> Iterator[Any]:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need chromium on PATH"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET, timeout=SECONDS * 1000)


@contextmanager
def visiting(browser: Any, server: Server, link: str, *, logs_in: bool = True, **options: Any) -> Iterator[Any]:
    """A page of a new profile. It must end with no error in its console, and no request to another origin."""
    origin = f"http://127.0.0.1:{server.web_port}/"
    faults: list[str] = []
    requested: list[str] = []

    def note(message: Any) -> None:
        # Chromium logs every request that the server refuses.
        is_refusal = "status of 4" in message.text and message.location["url"].startswith(
            (f"{origin}api/", f"{origin}log")
        )
        if message.type in {"error", "warning"} and not is_refusal:
            faults.append(f"{message.text} at {message.location}")

    settings = {"locale": "en-US", "viewport": {"width": 1280, "height": 760}, **options}
    with browser.new_context(base_url=origin, **settings) as context:
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requested.append(request.url))
        if logs_in:
            token = context.request.post("/login", data={"password": server.password}).headers["skep-token"]
            page.add_init_script(f"if (location.host) localStorage.setItem('token', '{token}')")
        page.goto(f"/{link}")
        yield page
    faults += [url for url in requested if not url.removeprefix("blob:").startswith(origin)]
    assert not faults, faults
