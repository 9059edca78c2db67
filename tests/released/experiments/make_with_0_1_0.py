"""How this folder was made. It runs only with Latentia 0.1.0; the participants are simulated.

Each database holds a finished run, a run in progress, a failed screen check, an unused personal
link, a preview and, added after the exports, a second spelling of one name. `next-steps.json` is
what 0.1.0 answered last.
"""

import json
import secrets
import threading
from pathlib import Path

import httpx
from latentia.experiments.exporting import export
from latentia.experiments.server import open_site

SETTINGS = {
    "threshold": """title = "Simulated thresholds"
seed = 1

[threshold]
shortest = 0.2
longest = 5
trials = 20
practice = 2
lag = 0.05
conditions = [{name = "fast", ramp = 2}, {name = "slow", ramp = 6}]
""",
    "tracking": """title = "Simulated tracking"
seed = 1

[tracking]
pay_per_minute = 1
blocks = [
    {length = 10, practice = true},
    {length = 70, problem = "hazard"},
    {length = 40, problem = "hazard", rate = 4, session = 2},
]
""",
}
AT = 1.7e9
DEVICE = {
    "kind": "device",
    "at": AT,
    "passed": True,
    "refresh_rate": 60,
    "dropped_share": 0,
    "timer_resolution": 5e-6,
    "isolated": True,
    "width": 1280,
    "height": 720,
    "pixel_ratio": 1,
    "volume_checked": False,
}


def respond(step):
    number = step["number"]
    shown = dict.fromkeys(["target", "onset"], AT + 10 + 5 * number)
    shown |= {"number": number, "frame": 1 / 60, "dropped": 0, "interrupted": False}
    if step["kind"] == "block":
        estimate = round(0.8 * step["dial"] + 0.2 * step["outcomes"][0], 2)
        flash = {"kind": "flash", "duration": 1 / 60, "touched": True, "resumed": False}
        return shown | flash | {"estimate": estimate}
    noticed, duration = 0.6 + 0.09 * (7 * number % 11), step["duration"]
    time = noticed + 0.35 + 0.01 * (number % 5) if duration > noticed else None
    times = {"asked": duration, "duration": duration, "window": duration + 3, "wait": step["wait"]}
    trial = {"kind": "trial", "slot": step["slot"], "time": -0.2 if number == 4 else time}
    return shown | trial | times


def play(client, key, trials, device=DEVICE):
    log = {"key": key, "tab": secrets.token_hex(16)}
    client.post("/api/claim", json=log).raise_for_status()
    records, first = [{"kind": "consent", "at": AT}, device], 0
    for _ in range(trials + 1):
        batch = log | {"first": first, "records": records, "next": True}
        reply = client.post("/api/records", json=batch).raise_for_status().json()
        if reply["step"]["kind"] == "done":
            break
        records, first = [respond(reply["step"])], reply["saved"]
    return {"key": key, "step": reply["step"]}


def collect(path, site, client):
    def join(subject=None):
        joining = {"code": site.host.join_code, "key": secrets.token_hex(16), "subject": subject}
        client.post("/api/join", json=joining).raise_for_status()
        return joining["key"]

    def ask(path, **message):
        return client.post(f"/researcher/{path}?token={site.host.token}", json=message).json()

    steps = {
        "P001": play(client, join(), 1000),
        "Sim One": play(client, join("Sim One"), 25),
        "small-screen": play(client, join("small-screen"), 0, DEVICE | {"passed": False}),
    }
    ask("invite", subjects=["invited"])
    play(client, ask("preview")["key"], 3)
    for format in ("csv", "bids"):
        export(path, format=format)
    return steps | {"Sim  One": play(client, join("Sim  One"), 12)}


def main():
    steps = {}
    for task, settings in SETTINGS.items():
        path = Path(__file__).with_name(f"{task}.toml")
        path.write_text(settings)
        with open_site(path, 0) as site, httpx.Client(base_url=site.address) as client:
            thread = threading.Thread(target=site.run)
            thread.start()
            steps[task] = collect(path, site, client)
            site.server.should_exit = True
            thread.join()
    Path(__file__).with_name("next-steps.json").write_text(json.dumps(steps) + "\n")


if __name__ == "__main__":
    main()
