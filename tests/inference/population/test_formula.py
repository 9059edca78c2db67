import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.errors import LimitError, SettingsError
from latentia.inference.population import Formula


@pytest.mark.parametrize(
    ("text", "terms", "factors"),
    [
        ("light * group + age", "light + group + age + light:group", ()),
        ("~ a + b + a:b", "a + b + a:b", ()),
        ("(a + b + c)**2", "a + b + c + a:b + a:c + b:c", ()),
        ("a * b * c - a:b:c - b:c", "a + b + c + a:b + a:c", ()),
        ("C(dose) + `set size`", "dose + set size", ("dose",)),
    ],
)
def test_terms(text, terms, factors):
    formula = Formula.parse(text)
    assert (str(formula), formula.factors) == (terms, factors)


@pytest.mark.parametrize("form", ["{}", "I({})", "{{{}}}", "C({})", "a + np.log({})"])
def test_a_formula_runs_no_code(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SettingsError):
        Formula.parse(form.format("open('made', 'w')"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [("a + (1|subject)", "random effects"), ("a:b", "main effects"), ("a +", "Cannot read")],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(SettingsError, match=message):
        Formula.parse(text)


def test_a_formula_that_would_explode_is_refused():
    with pytest.raises(LimitError):
        Formula.parse("*".join("abcdefghijklmnopqrstuvwxyz"))


@given(st.text("ab C()*+:-~`1.^", max_size=12))
def test_any_text_gives_columns_or_a_message(text):
    try:
        formula = Formula.parse(text)
    except SettingsError as error:
        assert "--effects" in str(error) or "main effects" in str(error)
    else:
        assert all(name in text for name in formula.variables)
