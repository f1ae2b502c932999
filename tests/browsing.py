"""A reader of the leaderboard's page, in a real browser."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
Select = pytest.importorskip("selenium.webdriver.support.select").Select
Keys = webdriver.Keys

# The colours are read back from a canvas, which resolves every notation that CSS has.
LOWEST_CONTRAST = """
const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
const luminance = (layers) => {
  for (const colour of layers) {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
  }
  const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
};
const hasText = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim();
const found = [...document.body.querySelectorAll("*")]
  .filter((element) => element.checkVisibility() && [...element.childNodes].some(hasText))
  .map((element) => {
    const grounds = [];
    for (let at = element; at; at = at.parentElement) {
      grounds.unshift(getComputedStyle(at).backgroundColor);
    }
    const { color, fill } = getComputedStyle(element);
    const ground = luminance(["white", ...grounds]);
    const ink = luminance([element instanceof SVGElement ? fill : color]);
    const ratio = (Math.max(ink, ground) + 0.05) / (Math.min(ink, ground) + 0.05);
    return [ratio, element.outerHTML.slice(0, 200)];
  });
return found.sort((a, b) => a[0] - b[0])[0];
"""


class Reader:
    def __init__(self, browser):
        self.browser = browser

    def open(self, text, address="", width=1280, scheme="light"):
        """Write the page to the current folder, and visit it."""
        self.path = Path("page.html").absolute()
        self.path.write_text(text)
        self.screen(width, scheme)
        self.browser.get("about:blank")
        self.browser.get(self.path.as_uri() + address)

    def screen(self, width, scheme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def settle(self):
        """Two frames: the plot is drawn once its size is known."""
        script = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        self.browser.execute_async_script(script)

    def visit(self, address):
        self.run("location.hash = arguments[0]", address)
        self.settle()

    @property
    def address(self):
        return self.run("return location.hash")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def click(self, text):
        self.browser.find_element("xpath", f"//a[.='{text}'] | //button[.='{text}']").click()

    def choose(self, name, value):
        Select(self.find(f"#choose-{name}")).select_by_value(value)

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        (only,) = self.texts(selector)
        return only

    def table(self):
        """The rows of the first table, as lists of texts."""
        return self.run(
            "return [...document.querySelector('table').querySelectorAll('tbody tr')]"
            ".map(row => [...row.cells].map(cell => cell.textContent))"
        )

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect()", self.find(selector))

    def lowest_contrast(self):
        """Of any text on the page with what is behind it, as WCAG has it, and that text."""
        return self.run(LOWEST_CONTRAST)


@contextmanager
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium's sandbox does not start for root, which CI is.
    for argument in ("--headless", "--no-sandbox", "--disable-background-networking"):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
