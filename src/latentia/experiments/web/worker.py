"""A report or a download, made in a process of its own and written to standard output."""

import io
import os
import sys
import zipfile
from contextlib import closing
from pathlib import Path

from latentia.errors import DataError, LatentiaError


def report(database: Path, run_id: int) -> bytes:
    """Return one participant's report, from the rows that an export would hold."""
    from latentia import reports
    from latentia.experiments.export.collection import collect_run
    from latentia.experiments.storage.store import Store

    with closing(Store(database)) as store, store.transaction(write=False):
        run = store.find(id=run_id)
        assert run
        person = collect_run(store, run)
    rows = person.counted
    if rows.empty:
        raise DataError("This run has only practice so far. Try again later.")
    return reports.report_html(person.task.analyse(rows)).encode()


def archive(database: Path, format: str) -> bytes:
    """Return an export as a zip file."""
    from latentia.experiments.export.contents import export_files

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
            sys.stdout.buffer.write(archive(Path(database), argument))
    except LatentiaError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    raise SystemExit(_main(*sys.argv[1:]))
