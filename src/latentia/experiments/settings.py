"""An experiment's settings file. Times are in seconds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, create_model, model_validator

from latentia.errors import OutputError, require, require_choice
from latentia.experiments.tasks import TASKS
from latentia.experiments.tasks.task import Plan, Section, Task
from latentia.files import FilePath, write_whole
from latentia.tables.settings import load_settings

LOOPBACK = ("127.0.0.1", "localhost", "::1")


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
        default="Taking part is voluntary, and you may stop at any time by closing this page.\n\n"
        "Your responses, their timing and the size and speed of your screen are stored.",
        min_length=1,
    )
    instructions: str | None = None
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
    id_parameter: str = Field(default="participant", min_length=1)
    new_runs_per_minute: int = Field(default=240, ge=1)
    max_runs: int = Field(default=2000, ge=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(
            self.host in LOOPBACK or self.public_url,
            "a host that other computers can reach needs public_url, the address that they use",
        )
        return self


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


def load_experiment(path: FilePath) -> tuple[Experiment, Path]:
    """Return the settings in a file and the path of their database."""
    experiment = load_settings(path, Experiment)
    file = Path(path)
    return experiment, file.parent / (experiment.server.database or f"{file.stem}.sqlite")


def write_starter(task: str, path: FilePath) -> Path:
    """Write a commented settings file for one of the tasks."""
    require_choice("task", task, TASKS)
    if Path(path).exists():
        raise OutputError(f"{path} exists already. Choose another name.")
    parts = [TASKS[task].folder() / "starter.toml", Path(__file__).with_name("starter.toml")]
    return write_whole(path, "\n".join(part.read_text(encoding="utf-8") for part in parts))
