"""Each task from consent to export, in real time, in Firefox behind the documented HTTPS proxy."""

import os
import socket
import subprocess
from types import SimpleNamespace

import pytest

# The machine may be busy, and here the screen is real.
DISPLAY = "[display]\nmin_refresh_rate = 0\nmax_dropped_frames = 1\nphotodiode = true\n"
TRIALS = "trials = 2\npractice = 0\nmin_wait = 0.2\nmax_wait = 0.3\nresponse_window = 60\n"
TASKS = {
    "threshold": f"[threshold]\nshortest = 0.1\nlongest = 0.2\ncatch_rate = 0\n{TRIALS}",
    "choice": f"[choice]\nlowest = 0.1\nhighest = 0.8\nduration = 0.2\n{TRIALS}",
    "tracking": "[[tracking.blocks]]\nrate = 8\nlength = 8\n",
}
CADDYFILE = """{{
    admin off
    auto_https off
    servers {{
        protocols h1 h2
    }}
}}
https://localhost:{public} {{
    bind 127.0.0.1
    tls certificate.pem key.pem
    redir /study /study/
    handle_path /study/* {{
        reverse_proxy 127.0.0.1:{private}
    }}
}}
"""
# Counts onsets, since the test may look too seldom to see each.
WATCH = """
const patch = document.getElementById("photodiode");
let on = false;
patch.dataset.onsets = 0;
new MutationObserver(() => {
  if (on !== (on = patch.classList.contains("on")) && on) patch.dataset.onsets++;
}).observe(patch, { attributeFilter: ["class"] });
"""


@pytest.fixture
def proxy(program, tmp_path, free_port, eventually):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        public = listener.getsockname()[1]
    (tmp_path / "Caddyfile").write_text(CADDYFILE.format(public=public, private=free_port))
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem"
    request = f"req -x509 {key} -out certificate.pem -subj /CN=localhost"
    subprocess.run([program("openssl"), *request.split()], cwd=tmp_path, check=True)
    home = dict.fromkeys(["XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(tmp_path))

    def listens():
        assert caddy.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", public)) == 0

    with subprocess.Popen([program("caddy"), "run"], cwd=tmp_path, env=os.environ | home) as caddy:
        try:
            eventually(listens)
            yield SimpleNamespace(address=f"https://localhost:{public}/study", port=free_port)
        finally:
            caddy.kill()


@pytest.fixture(scope="module")
def firefox(program):
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.accept_insecure_certs = True  # the proxy's certificate is made by the test
    options.add_argument("--headless")
    options.set_preference("network.proxy.type", 0)
    options.set_preference("network.dns.forceResolve", "127.0.0.1")  # Firefox calls nobody else
    service = webdriver.FirefoxService(program("geckodriver"))
    with webdriver.Firefox(options, service) as browser:
        yield browser


@pytest.mark.parametrize("task", TASKS)
def test_from_consent_to_export(task, serve, proxy, firefox, eventually, exported, stored):
    from selenium.webdriver import ActionChains, Keys

    site, _ = serve(f"{DISPLAY}{TASKS[task]}[server]\npublic_url = '{proxy.address}'", proxy.port)
    answered = 0

    def act():
        """Press the card's first button or answer the latest onset; tell whether all is done."""
        nonlocal answered
        title, button, onsets = firefox.execute_script(
            """const card = document.querySelector("#card:not([hidden])");
            return [card?.querySelector("h1")?.textContent,
                    card?.querySelector(".actions :first-child:enabled"),
                    Number(document.getElementById("photodiode").dataset.onsets)];"""
        )
        assert title != "This page cannot go on", firefox.page_source
        if button:
            button.click()
        elif onsets > answered and not title:
            answered = onsets
            ActionChains(firefox, 0).send_keys(" " if task == "threshold" else Keys.RIGHT).perform()
        return title == "Finished"

    firefox.get(site.participant_link + "&participant=ann")
    firefox.execute_script(WATCH)
    eventually(act)

    assert firefox.current_url.startswith(f"{proxy.address}/#")
    [private] = exported("../study-private.csv").to_dict("records")
    assert private["id"] == "ann"
    assert private["code"] in firefox.page_source
    device = stored(events=True)[1]
    assert (device["browser"].split()[0], device["isolated"]) == ("Firefox", True)
    rows = exported()
    assert set(rows["subject"]) == {private["subject"]}
    assert (rows["duration"] > 0).all()
    if task == "tracking":
        assert len(rows) == 8
        assert rows["estimate"].is_monotonic_increasing
    else:
        assert len(rows) == 2
        assert (rows["time" if task == "threshold" else "choice_time"] > 0).all()

    firefox.get(site.researcher_link)
    eventually(lambda: private["code"] in firefox.page_source)
