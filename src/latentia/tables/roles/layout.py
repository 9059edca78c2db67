"""The columns that an analysis reads, and what labs call them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Names(NamedTuple):
    """The column names that suggest a role, separated by spaces.

    The `fallback` names are vaguer, and count only where none of the `usual` ones is present.
    With `any_unit`, a name may be followed by any unit. `otherwise` is advice to a user who has no
    such column.
    """

    usual: str
    fallback: str = ""
    any_unit: bool = False
    otherwise: str = ""


class Form(NamedTuple):
    """One set of columns that an analysis can work from. The first changes from row to row."""

    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()


SUBJECT = Names(
    "subject participant subject_id participant_id subj subj_id sub sub_id subject_nr "
    "subject_number subject_no subject_num subject_code subject_name participant_number "
    "participant_no participant_nr participant_code participant_private_id ppt pp pid",
    "observer person id prolific_pid prolific_id worker_id animal",
)
SESSION = Names("session session_number session_nr session_no session_num sess ses", "session_id")
TRIAL = Names(
    "trial trial_number trial_nr trial_no trial_num trial_n", "trial_index trial_idx flash"
)

# Columns that only an export of the two-choice task has. Its `duration` is not what was varied.
CHOICE_EXPORT = {"onset_error", "dropped_frames", "correct_answer", "alternatives", "axis"}


@dataclass(frozen=True)
class Layout:
    """The columns that an analysis reads.

    Attributes
    ----------
    names
        What each role's column is usually called.
    forms
        The sets of roles that will do, the preferred one first.
    dispensable
        Roles that stay unfilled, rather than stop the reading, when two columns could take them.
    unwritten
        A role whose column some programs do not write at all if it would be blank.
    keep_others
        Whether to keep the columns that have no role.
    """

    names: Mapping[str, Names]
    forms: tuple[Form, ...]
    dispensable: tuple[str, ...] = ()
    unwritten: str = ""
    keep_others: bool = False
