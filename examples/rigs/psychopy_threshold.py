"""Latentia's adaptive design inside a PsychoPy script.

Install both packages in one environment and run: python psychopy_threshold.py TRIALS.csv
Running it again with the same file resumes the session. Analyse the file with
`latentia threshold fit TRIALS.csv`.
"""

import csv
import random
import sys
from pathlib import Path

import numpy as np
from psychopy import core, visual
from psychopy.hardware.keyboard import Keyboard

from latentia.threshold import Design

SHORTEST, LONGEST, MOST_TRIALS = 0.1, 4.0, 240  # seconds, seconds, trials
RESPONSE_WINDOW = LONGEST + 1.5

path = Path(sys.argv[1])
if not path.exists():
    path.write_text("duration,response,time,window\n")

window = visual.Window(fullscr=True, units="height")
keyboard = Keyboard()
patch = visual.ImageStim(window, size=0.25)
grating = np.sin(np.linspace(0, 12 * np.pi, 64)) * np.ones((64, 1))
noise = np.random.default_rng()

frame_rate = window.getActualFrameRate()
if frame_rate is None:
    sys.exit("The display's frame rate is unsteady. Close other programs and try again.")
design = Design(SHORTEST, LONGEST, frame_rate=frame_rate, catch_rate=0.05, precision=0.1)
design.resume(path)


def show(contrast):
    """Draw one frame of noise, which also masks the stimulus's end, and return when it appeared."""
    patch.image = np.clip(noise.normal(0, 0.3, grating.shape) + contrast * grating, -1, 1)
    patch.draw()
    return window.flip()


def present(duration):
    """Return the duration really shown, and the key press if there was one."""
    for _ in range(round(random.uniform(0.8, 2.0) * frame_rate)):
        show(0)
    keyboard.clearEvents()
    window.callOnFlip(keyboard.clock.reset)
    onset, shown = show(0), None
    press = None
    for frame in range(1, round(RESPONSE_WINDOW * frame_rate)):
        # Evidence builds alike on every trial and is cut off, never scaled to the duration.
        lasting = frame < round(duration * frame_rate)
        now = show(0.1 * frame / frame_rate / LONGEST if lasting else 0)
        if not lasting and shown is None:
            shown = now - onset if duration else 0.0
        press = press or next(iter(keyboard.getKeys(["space", "escape"], waitRelease=False)), None)
        if press and shown is not None:
            break
    return shown, press


while len(design) < MOST_TRIALS and not design.finished:
    shown, press = present(design.next_duration())
    if press and press.name == "escape":
        break
    time = press.rt if press else None
    design.record(shown, press is not None, time, RESPONSE_WINDOW)
    with path.open("a", newline="") as file:
        csv.writer(file).writerow([shown, int(press is not None), time, RESPONSE_WINDOW])

window.close()
print(design.estimate()["threshold_median"], design.advice())
core.quit()
