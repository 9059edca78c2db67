"""A report or a download, made in a process of its own and written to standard output."""

import io
import os
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

from latentia.errors import DataError, LatentiaError
lazy from latentia import reports
lazy from latentia.experiments.export.collection import collect_run
lazy from latentia.experiments.export.contents import export_files
lazy from latentia.experiments.export.notices import concerns
lazy from latentia.experiments.storage.store import Store


def report(database: Path, run_id: int) -> bytes:
    """Return one participant's report, from the rows that an export would hold."""
    with Store.reading(database) as store:
        if (run := store.find(id=run_id)) is None:
            raise DataError("This run has been removed.")
        person = collect_run(store, run, run.subject)
    if person.counted.empty:
        raise DataError(f"{run.subject} has done no trial that counts yet. Try again later.")
    result = person.task.analyse(person.counted)
    notices = [f"{concern}." for concern in concerns(person)]
    notices += [notice.replace("DataFrame", "this run") for notice in result.notices]
    result = replace(result, notices=tuple(notices))
    return reports.report_html(result, about=run.subject).encode()


def download(database: Path, format: str) -> bytes:
    """Return an export as a zip file, or the `private` table."""
    if format == "private":
        return export_files(database, "csv").private.encode()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in export_files(database, format).files.items():
            packed.writestr(name, text)
    return stream.getvalue()


def _main(database: str, job: str, argument: str) -> int:
    if sys.platform != "win32":
        os.nice(10)  # live trials come first, which is also why the imports above wait
    try:
        if job == "report":
            sys.stdout.buffer.write(report(Path(database), int(argument)))
        else:
            sys.stdout.buffer.write(download(Path(database), argument))
    except LatentiaError as error:
        sys.stderr.buffer.write(f"\n{error}".encode())
        return 2
    return 0


if __name__ == "__main__":
    raise SystemExit(_main(*sys.argv[1:]))
