"""An experiment's settings file. Times are in seconds."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, create_model, model_validator

from latentia.errors import OutputError, SettingsError, require, require_choice
from latentia.experiments.tasks import TASKS
from latentia.experiments.tasks.task import Plan, Section, Task
from latentia.files import FilePath, write_whole
from latentia.tables.settings import load_settings

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_ID_PARAMETER = "participant"
_LARGEST_STIMULUS = 5 * 10**6  # bytes


def _web_address(address: str) -> str:
    parts = urlsplit(address)
    require(
        parts.scheme in ("http", "https") and parts.hostname,
        "give a full web address, such as https://example.org/study",
    )
    return address


_WebAddress = Annotated[str, AfterValidator(_web_address)]
_Share = Annotated[float, Field(ge=0, le=1)]


class Text(Section):
    """What participants read, as plain text. Without `instructions` the task's own are shown."""

    consent: str = Field(
        default="Taking part is voluntary. You may pause and leave at any time, and have your "
        "data deleted.\n\nYour responses, their timing, the name of your browser and the size "
        "and speed of your screen are stored.",
        min_length=1,
    )
    instructions: str | None = None
    leaving: str | None = None
    thanks: str = "Thank you for taking part. All your responses are saved."


class Completion(Section):
    """How a run ends. Without `code`, each participant gets their own."""

    code: str | None = None
    redirect: _WebAddress | None = None


class Display(Section):
    """What a participant's screen must manage, and the patch for a photodiode."""

    min_width: int = Field(default=600, ge=0)
    min_height: int = Field(default=450, ge=0)
    min_refresh_rate: float = Field(default=48, ge=0)
    max_dropped_frames: _Share = 0.1
    photodiode: bool = False


class Server(Section):
    """Where the experiment is served and stored. These settings are no part of a run."""

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    public_url: _WebAddress | None = None
    database: str | None = None
    general_link: bool = True
    id_parameter: str = Field(default=_ID_PARAMETER, min_length=1)
    require_id: bool | None = None
    new_runs_per_minute: int = Field(default=240, ge=1)
    max_runs: int = Field(default=2000, ge=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(
            self.host in LOOPBACK or self.public_url,
            "a host that other computers can reach needs public_url, the address that they use",
        )
        return self

    @property
    def needs_id(self) -> bool:
        """Whether the general link takes nobody without an id. A renamed parameter implies it."""
        return self.id_parameter != _ID_PARAMETER if self.require_id is None else self.require_id


# One optional section for each task, under the task's name.
_sections: dict[str, Any] = {name: (task.Settings | None, None) for name, task in TASKS.items()}
if TYPE_CHECKING:
    _TaskSections = Section
else:
    _TaskSections = create_model("TaskSections", __base__=Section, **_sections)


class Experiment(_TaskSections):
    """A whole settings file."""

    title: str = Field(default="Experiment", min_length=1)
    seed: int | None = Field(default=None, ge=0)
    text: Text = Text()
    completion: Completion = Completion()
    display: Display = Display()
    server: Server = Server()
    stimulus_files: dict[str, str] = Field(default={})  # filled in by `load_experiment`

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(
            sum(getattr(self, name) is not None for name in TASKS) == 1,
            f"give exactly one of these sections: {', '.join(f'[{name}]' for name in TASKS)}",
        )
        require(
            self.seed is not None or not self.task.shares_seed(self.task_settings),
            "same_sequences needs a seed at the top of the file",
        )
        return self

    @property
    def task(self) -> type[Task]:
        """The task whose section the file has."""
        return next(task for name, task in TASKS.items() if getattr(self, name) is not None)

    @property
    def task_settings(self) -> Section:
        """That section."""
        return getattr(self, self.task.name)

    def start_task(self, seed: int, plan: Plan | None = None) -> Task:
        """Return the task at its beginning. Without a `plan`, one is drawn from the seed."""
        return self.task(self.task_settings, seed, plan)

    def for_run(self) -> str:
        """Return the JSON stored with a run. It spells out defaults, which may change later."""
        return self.model_dump_json(exclude={"server"})

    def changes_since(self, earlier: Experiment) -> list[str]:
        """Describe each setting that differs, without giving away a completion code."""
        old, new = (dict(_flattened(json.loads(each.for_run()))) for each in (earlier, self))
        changes = []
        for name in (name for name in old | new if old.get(name) != new.get(name)):
            before, after = (json.dumps(each.get(name), ensure_ascii=False) for each in (old, new))
            plain = len(before + after) < 60 and not name.startswith("completion")
            change = f"from {before} to {after}".replace("null", "none") if plain else "edited"
            changes.append(f"{name} {change}")
        return changes


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flattened(inner, f"{name}.{key}".lstrip("."))
    else:
        yield name, value


def load_experiment(path: FilePath) -> Experiment:
    """Return the settings in a file, with the text of the stimulus files that they name."""
    experiment = load_settings(path, Experiment)
    names = experiment.task.stimulus_files(experiment.task_settings)
    files = {name: _read_stimulus(Path(path).parent / name) for name in names}
    return experiment.model_copy(update={"stimulus_files": files})


def _read_stimulus(path: Path) -> str:
    try:
        require(
            path.stat().st_size <= _LARGEST_STIMULUS,
            f"The stimulus {path} is larger than {_LARGEST_STIMULUS // 10**6} MB.",
        )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(f"Cannot read the stimulus {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise SettingsError(f"The stimulus {path} is not UTF-8. Save it as that.") from error


def database_of(path: FilePath) -> Path:
    """Return the database that belongs to a settings file. A database stands for itself."""
    file = Path(path)
    if file.suffix == ".sqlite":
        return file
    return file.parent / (load_settings(file, Experiment).server.database or f"{file.stem}.sqlite")


def write_starter(task: str, path: FilePath) -> Path:
    """Write a commented settings file for one of the tasks."""
    require_choice("task", task, TASKS)
    if Path(path).exists():
        raise OutputError(f"{path} exists already. Choose another name.")
    parts = [TASKS[task].folder() / "starter.toml", Path(__file__).with_name("starter.toml")]
    return write_whole(path, "\n".join(part.read_text(encoding="utf-8") for part in parts))
