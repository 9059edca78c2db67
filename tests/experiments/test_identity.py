import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from latentia.errors import SettingsError
from latentia.experiments.identity import identity, participant_id
from latentia.tables.cells import label

TEXT = st.text("aA e\u0308ë\u00a0\u200b'=01.", max_size=5)


@given(TEXT)
def test_the_reader_spells_an_id_as_the_server_does(text):
    assume(label(text))
    assert label(participant_id(text)) == participant_id(text)
    assert identity(text) == identity(label(text))


@pytest.mark.parametrize(
    "spellings",
    [["Ann Lee", "Ann  Lee", " ann\u00a0LEE"], ["Zoë", "Zoe\u0308"], ["7", "007", "7.0"]],
)
def test_spellings_of_one_id(spellings):
    assert len({identity(each) for each in spellings}) == 1
    assert identity(spellings[0]) not in map(identity, ["AnnLee", "Zoe", "70"])


@pytest.mark.parametrize("text", ["", " \u200b", "a\tb", "a\nb", "a\x07", "x" * 65])
def test_what_is_no_id(text):
    with pytest.raises(SettingsError, match=r"^An id "):
        participant_id(text)
