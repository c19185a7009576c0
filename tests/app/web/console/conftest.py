import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.loopback import listening

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
]
expect.set_options(timeout=30_000)


@pytest.fixture
async def open_page(api, services):
    """Opens a page of the console in a browser of its own. No page may log an error."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    errors = []

    def logged(message):
        if message.type == "error" and "status of 4" not in message.text:  # a refused form
            errors.append(message.text)

    async with listening(services) as url, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=QUIET)

        async def open_in_new_context(path, **options):
            page = await (await browser.new_context(base_url=url, **options)).new_page()
            page.on("console", logged)
            page.on("pageerror", lambda error: errors.append(str(error)))
            await page.goto(f"/console{path}")
            return page

        yield open_in_new_context
        await browser.close()
    assert errors == []
