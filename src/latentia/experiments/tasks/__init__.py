"""The tasks that a browser can run. To add one, write its folder and list it here."""

from latentia.experiments.tasks.choice.task import ChoiceTask
from latentia.experiments.tasks.task import Task
from latentia.experiments.tasks.threshold.task import ThresholdTask
from latentia.experiments.tasks.tracking.task import TrackingTask

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (ThresholdTask, TrackingTask, ChoiceTask)
}
