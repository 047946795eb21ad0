"""The console in headless Chromium, on the deployment of console_scene.cpp.

    console_test.py SCENE_PROGRAM [FOLDER_FOR_SCREENSHOTS]
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

MARKUP = "<img src=x onerror=alert(1)>"


class Page:
    def __init__(self, screenshots: list[str]) -> None:
        options = webdriver.ChromeOptions()
        for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "no-proxy-server",
                     "disable-background-networking", "disable-component-update", "disable-sync",
                     "hide-scrollbars", "window-size=1280,1120"):
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.browser: Any = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                             options=options)
        self.screenshots = screenshots

    def until(self, condition: Any) -> Any:
        wait = WebDriverWait(self.browser, 60, 0.1, [StaleElementReferenceException])
        try:
            return wait.until(lambda _: condition())
        except Exception:
            print(self.text(), self.browser.get_log("browser"), sep="\n")
            raise

    def text(self) -> str:
        return str(self.browser.find_element(By.TAG_NAME, "body").text)

    def shows(self, *texts: str) -> None:
        self.until(lambda: all(text in self.text() for text in texts))
        assert not self.browser.find_elements(By.CSS_SELECTOR, "main img"), "text became markup"

    def stops_showing(self, text: str) -> None:
        self.until(lambda: text not in self.text())

    def click(self, path: str) -> None:
        self.until(lambda: self.browser.find_element(By.XPATH, path).click() is None)

    def go_to(self, view: str) -> None:
        self.click(f"//nav/a[.='{view}']")

    def sign_in(self, token: str) -> None:
        self.shows("Paste the server's token")
        self.browser.find_element(By.TAG_NAME, "input").send_keys(token + "\n")

    def photograph(self, name: str) -> None:
        for folder in self.screenshots:
            self.browser.save_screenshot(str(Path(folder) / f"{name}.png"))


def look_around(page: Page) -> None:
    page.shows("viewer · read-only", "billing", "not connected")
    page.until(lambda: page.browser.execute_script(
        "return ['throughput', 'latency'].every("
        "  id => Chart.getChart(id)?.data.datasets[0].data.some(point => point.y > 0))"))

    page.go_to("Locks")
    page.shows("holding", "at west", "deadlock", "nightly-report", MARKUP)
    page.until(lambda: len(page.browser.find_elements(By.CSS_SELECTOR, ".graph rect")) >= 5)
    page.photograph("locks")

    page.go_to("Transactions")
    page.click("//tr[contains(., 'billing')]//a")
    page.shows("0af7651916cd43dd8448eb211c80319c", "billing: prepared")
    assert not page.browser.find_elements(By.CSS_SELECTOR, "main button"), "a reader may act"


def step_in(page: Page) -> None:
    page.go_to("Overview")
    page.shows("server · operator", "Stop waiting")
    if page.screenshots:
        time.sleep(60)
    page.photograph("overview")

    page.go_to("Queues")
    page.shows("Parked in invoices", MARKUP)
    page.photograph("queues")
    page.click("//button[.='Retry']")
    page.stops_showing("Parked in invoices")

    page.go_to("Orchestrations")
    page.click(f"//a[.='{MARKUP}&\\xff']")
    page.shows('"customer": "bob"')
    page.click("//a[.='order-1042']")
    page.shows("too few kettles", MARKUP)
    here = "return document.querySelector('.here:not(:has(.here))').textContent"
    assert page.browser.execute_script(here).startswith("atomicreserve")
    page.photograph("orchestrations")
    page.click("//button[.='Resume']")
    page.until(lambda: page.browser.execute_script(here) == "receivepayment")

    page.go_to("Transactions")
    page.click("//tr[contains(., 'billing')]//a")
    page.shows("billing: prepared")
    page.photograph("transactions")
    page.click("//button[.='Stop waiting']")
    page.browser.switch_to.alert.accept()
    page.stops_showing("billing")

    page.go_to("Locks")
    page.click("//*[name()='a' and @class='info' and contains(., '-1holding')]")
    page.shows("Holding up")
    holder = page.browser.find_element(By.CSS_SELECTOR, "h2 code").text
    page.click(f"//tr[td/a/code='{holder}']//button[.='Abort']")
    page.browser.switch_to.alert.accept()
    page.shows("an operator aborted it")
    page.go_to("Locks")
    page.shows("No transaction is waiting for a lock")


def run(page: Page, url: str, operator: str, reader: str) -> None:
    page.browser.get(url)
    page.sign_in("guess")
    page.shows("the token is wrong")
    page.photograph("sign-in")

    page.sign_in(reader)
    page.shows("viewer")
    page.browser.get_log("browser")  # It has the refusals of the guess.
    look_around(page)
    page.click("//button[.='Sign out']")
    page.sign_in(operator)
    step_in(page)

    # A request to anywhere else would be here too, refused by the page's own policy.
    complaints = page.browser.get_log("browser")
    assert not complaints, complaints
    assert not page.browser.get_cookies()


def main(program: str, *screenshots: str) -> None:
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as scene:
        assert scene.stdout
        url, operator, reader = (scene.stdout.readline().strip() for _ in range(3))
        page = Page(list(screenshots))
        try:
            run(page, url, operator, reader)
        finally:
            page.browser.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
