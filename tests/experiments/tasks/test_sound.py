import base64

import numpy as np
import pytest

SETTINGS = """
seed = 1
[display]
photodiode = true
[threshold]
shortest = 0.1
longest = 2
min_wait = 0.3
max_wait = 0.6
response_window = 1
practice = 0
catch_rate = 0
trials = 3
conditions = [{stimulus = "tone", ramp = 5}]
"""
# Notes the corners of every envelope that the page schedules.
LISTEN = """
window.envelopes = [];
const { linearRampToValueAtTime: ramp, setValueAtTime: begin } = AudioParam.prototype;
AudioParam.prototype.setValueAtTime = function (value, time) {
  envelopes.push([[time, value]]);
  return begin.call(this, value, time);
};
AudioParam.prototype.linearRampToValueAtTime = function (value, time) {
  envelopes.at(-1).push([time, value]);
  return ramp.call(this, value, time);
};
"""
# Safari divided the time by the sample rate once too often.
OLD_SAFARI = """() => {
  AudioContext.prototype.getOutputTimestamp = function () {
    return { contextTime: this.currentTime / 48000, performanceTime: performance.now() };
  };
}"""


def count_beeps(person, rightly=(True, True, True)):
    person.press("Play the beeps")
    for right in rightly:
        person.until_card("How many beeps")
        count = person.page.evaluate("envelopes.splice(0).length")
        person.press(str(count if right else count % 6 + 1))


def arrive(serve, visitor):
    site, client = serve(SETTINGS)
    person = visitor()
    person.page.add_init_script(LISTEN)
    person.page.goto(site.participant_link)
    person.press("I agree")  # nothing flashes, so there is no warning
    person.check_screen()
    person.reads("turn the volume low")
    person.press("Play a noise")
    return person, client


@pytest.mark.parametrize("clock", ["reported", "estimated"])
def test_tones_follow_the_audio_clock_even_where_its_report_is_wrong(serve, visitor, stored, clock):
    person, _ = arrive(serve, visitor)
    if clock == "estimated":
        person.page.evaluate(OLD_SAFARI)
    count_beeps(person)
    person.press("Continue")
    person.until_card("Finished")

    origin = person.page.evaluate("performance.timeOrigin") / 1000
    levels = person.page.evaluate("envelopes")[::2]
    for trial, [(start, _), (end, level)] in zip(stored(), levels, strict=True):
        assert end - start == pytest.approx(trial.duration)
        assert level / trial.duration == pytest.approx(0.6 / 5)
        assert trial.onset - origin == pytest.approx(start + 0.04, abs=1e-4)
        assert trial.onset == pytest.approx(trial.target, abs=1e-4)
    assert stored(events=True)[1]["audio_clock"] == clock


def test_a_stopped_audio_clock_pauses_and_a_reload_leaves_the_volume_alone(serve, visitor, stored):
    person, _ = arrive(serve, visitor)
    count_beeps(person)
    person.press("Continue")
    person.until("byId('frame').classList.contains('open')")
    person.page.evaluate("audioStoppedAt = performance.now()")
    person.until_card("Paused")
    person.reads("because the sound did")
    person.page.reload()
    person.check_screen()
    person.reads("leave the volume exactly as it was")
    person.press("Continue")
    person.heading("Welcome back")
    assert [trial.interrupted for trial in stored()] == [True]


def test_guessing_gets_three_tries_whatever_is_reloaded(serve, visitor, eventually):
    person, client = arrive(serve, visitor)
    count_beeps(person, [True, True, False])
    count_beeps(person, [False])
    person.reads("You have 1 try.")
    person.page.reload()
    person.check_screen()
    person.press("Play a noise")
    person.reads("You have 1 try.")
    count_beeps(person, [True, False])
    person.heading("The sound check has failed")
    person.page.reload()
    person.check_screen()
    person.heading("The sound check has failed")
    eventually(lambda: client.states()[0] == {"P001": "failed check"})


def test_the_tone_that_is_played_has_the_amplitude_asked_for(serve, visitor):
    site, _ = serve(SETTINGS)
    page = visitor(refresh_rate=None).page
    page.goto(f"{site.address}/static/shared.css")
    samples = page.evaluate(
        """async () => {
          const recorder = new OfflineAudioContext(1, 4 * 48000, 48000);
          window.AudioContext = function () { return Object.assign(recorder, { resume() {} }); };
          const { unlock, audioClock } = await import("./sound.js");
          const { loadStimulus, createSound } = await import("./stimulus.js");
          await unlock();
          const tone = await loadStimulus({ stimulus: "tone", options: { frequency: 500 } }, {});
          createSound(tone, 1).schedule([[0, 0], [1, 0.8]], 2, audioClock().offset + 1000);
          const played = (await recorder.startRendering()).getChannelData(0);
          return new Uint8Array(played.buffer).toBase64();
        }"""
    )
    seconds = np.frombuffer(base64.b64decode(samples), np.float32).reshape(4, 48000)
    amplitudes = 2 * np.abs(np.fft.rfft(seconds)[:, 500]) / 48000
    assert amplitudes / 0.015 == pytest.approx([0, 0.4, 0.8, 0], abs=0.12)
    assert seconds.std(axis=1) == pytest.approx(0.05, rel=0.04)
