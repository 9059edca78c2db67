import zipfile

import pytest

MARKUP = "<img src=x onerror=alert(1)>"
TRACKING = "[tracking]\npay_per_minute = 9\nblocks = [{length = 40}]\n"


@pytest.fixture(autouse=True)
def nobody_seems_away_on_a_slow_machine(monkeypatch):
    monkeypatch.setattr("latentia.experiments.storage.run._LONGEST_SILENCE", 3600)


def row(page, *texts):
    found = page.get_by_role("row")
    for text in texts:
        found = found.filter(has_text=text)
    found.wait_for()
    return found


def test_status_plots_links_and_text_that_stays_text(serve, tab, visitor):
    site, client = serve(f'title = "{MARKUP}"\n[text]\nconsent = "{MARKUP}"\n{TRACKING}')
    done = tab(site, client, MARKUP).finish()
    busy = tab(site, client, "busy")
    busy.send(*(tab.flash(n, onset=1.8e9 + n + 0.1 * (n == 0)) for n in range(10)))
    researcher = visitor()
    page = researcher.page
    page.goto(site.researcher_link)
    row(page, MARKUP, "done", done["code"], done["pay"][-1][1], "in exports")
    row(page, "running", "90.0% of 10", "25%")
    busy.send(*(tab.flash(n) for n in range(10, 20)))
    row(page, "95.0% of 20")
    page.get_by_role("img", name="per cent right by flash").nth(1).wait_for()
    assert page.get_by_label("General link").input_value() == site.participant_link

    page.get_by_label("Personal links").fill("P_01\t\nP_02\tAnn")
    researcher.press("Make links")
    researcher.reads("No links were made. Line 2: An id cannot hold a tab.")
    page.get_by_label("Personal links").fill("busy\nP_02")
    researcher.press("Make links")
    researcher.reads("already exists")
    row(page, "P_02", "not started")
    invited = visitor()
    invited.page.goto(page.locator("#invited").inner_text().split()[-1])
    invited.press("I understand")
    invited.heading(MARKUP)
    assert invited.page.locator("img").count() == page.locator("img").count() == 0
    invited.press("I do not agree")
    row(page, "P_02", "declined")

    with page.context.expect_page() as preview:
        researcher.press("Preview")
    preview.value.get_by_role("button", name="I understand").wait_for()
    assert preview.value.title().startswith("Preview")


def test_recruitment_edits_removal_and_downloads(serve, tab, visitor, settings_file, run, tmp_path):
    site, client = serve(TRACKING)
    tab(site, client, "ann").finish()
    site, client = serve(TRACKING.replace("40", "30"))
    busy, reading = tab(site, client), tab(site, client)
    busy.send(tab.flash(0))
    researcher, newcomer = visitor(), visitor()
    page = researcher.page
    page.goto(site.researcher_link)
    researcher.reads("Version 2 differs from 1: tracking.blocks.1.length from 40 to 30.")
    row(page, "ann", "version 1", "since edited")
    settings_file(TRACKING)
    researcher.reads("Restart the server to apply it.")

    researcher.press("Close recruitment")
    researcher.reads("closed to new people")
    newcomer.page.goto(site.participant_link)
    newcomer.reads("not taking new participants")
    reading.close()
    for person in (busy, reading):
        assert tab(site, client, key=person.key).send()["kind"] == "block"
    researcher.press("Reopen recruitment")
    researcher.reads("Open: 3 of 2000 places")
    newcomer.page.reload()
    newcomer.heading("A warning about flashing")

    for name, answer in (("ann", "Keep it"), ("P002", "Remove for good")):
        row(page, name).get_by_role("button", name="Remove").click()
        researcher.heading(f"Remove {name}?")
        researcher.press(answer)
    row(page, "1 person", "removed")
    assert list(client.states()[0]) == ["ann", "P001"]
    assert page.locator("#runs tr").count() == 2

    with page.expect_download() as download:
        researcher.press("Download CSV")
    researcher.reads("Not finished: P001.")
    *printed, _ = run("export", tmp_path / "study.toml").err.splitlines()
    assert page.locator("#notices li").all_inner_texts() == printed
    with zipfile.ZipFile(download.value.path()) as packed:
        assert packed.read("notices.txt").decode().splitlines() == printed
        assert b"ann" not in packed.read("participants.csv")


def test_a_report_shows_progress_and_names_the_person_and_the_unit(serve, tab, visitor):
    site, client = serve("[threshold]\nshortest = 0.2\nlongest = 5\ntrials = 40\npractice = 2")
    person = tab(site, client, "<i>Ann</i>")
    person.send(tab.trial(person.send()))
    researcher = visitor()
    researcher.page.goto(site.researcher_link)
    with researcher.page.context.expect_page() as opened:
        researcher.page.get_by_role("link", name="Report").click()
    report, held = opened.value, []
    report.get_by_text("<i>Ann</i> has done no trial that counts yet.").wait_for()
    assert "{" not in report.inner_text("body")

    person.finish()
    report.route("**/report/*", lambda route: held.append(route))
    report.reload(wait_until="commit")
    report.get_by_role("heading", name="Making the report for <i>Ann</i>").wait_for()
    report.get_by_text("s so far").wait_for()
    while not held:
        report.wait_for_timeout(10)
    held[0].continue_()
    assert " s " in report.locator(".headline").inner_text()
    assert "<i>Ann</i>" in report.get_by_role("heading", level=1).inner_text()
    assert report.locator("i").count() == 0
