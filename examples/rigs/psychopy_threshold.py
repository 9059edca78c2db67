"""An adaptive session of durations in PsychoPy. Put latentia_client.py beside this file.

Run it with the file for the trials: psychopy_threshold.py TRIALS.csv
Space says yes and Escape stops. Running it again with the same file resumes the session.
"""

import random
import sys

import numpy as np
from latentia_client import Client
from psychopy import core, visual
from psychopy.hardware.keyboard import Keyboard

PROGRAM = "latentia"  # or its full path, as `where latentia` or `which latentia` prints it
SHORTEST, LONGEST, MOST_TRIALS = 0.1, 4.0, 240  # seconds, seconds, trials in one sitting
RESPONSE_WINDOW = LONGEST + 1.5

window = visual.Window(fullscr=True, units="height")
keyboard = Keyboard()
patch = visual.ImageStim(window, size=0.25)
grating = np.sin(np.linspace(0, 12 * np.pi, 64)) * np.ones((64, 1))
noise = np.random.default_rng()

frame_rate = window.getActualFrameRate()
if frame_rate is None:
    sys.exit("The display's frame rate is unsteady. Close other programs and try again.")
design = Client(
    sys.argv[1],
    *("--shortest", SHORTEST, "--longest", LONGEST, "--frame-rate", frame_rate),
    *("--window", RESPONSE_WINDOW, "--catch-rate", 0.05, "--precision", 0.1),
    program=PROGRAM,
)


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


for _ in range(MOST_TRIALS):
    if design.next is None:
        break
    shown, press = present(design.next)
    if press and press.name == "escape":
        break
    design.record(shown, press is not None, press.rt if press else None)

design.close()
window.close()
core.quit()
