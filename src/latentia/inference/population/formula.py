"""Reading a formula such as `light * group + age`. It is parsed, and never evaluated."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

lazy from formulaic.errors import FormulaicError
lazy from formulaic.parser import DefaultFormulaParser

from latentia.errors import LimitError, SettingsError, require

_LONGEST, _MOST_VARIABLES = 300, 8
_AS_FACTOR = re.compile(r"C\(\s*(?:`([^`]+)`|([\w.]+))\s*\)")
_EXAMPLE = 'such as "light * group + age"'


@dataclass(frozen=True)
class Formula:
    """The fixed effects of a study, besides the intercept.

    Attributes
    ----------
    terms
        The variables of each main effect and interaction.
    factors
        The variables that are factors even where they hold numbers.
    """

    terms: tuple[tuple[str, ...], ...]
    factors: tuple[str, ...] = ()

    @property
    def variables(self) -> list[str]:
        """The columns that the formula names."""
        return list(dict.fromkeys(name for term in self.terms for name in term))

    @classmethod
    def crossed(cls, factors: Iterable[str]) -> Formula:
        """Return all main effects and interactions of these factors."""
        names = tuple(factors)
        _limit_variables(len(names))
        sizes = range(1, len(names) + 1)
        return cls(tuple(term for size in sizes for term in combinations(names, size)), names)

    @classmethod
    def parse(cls, text: str) -> Formula:
        """Read column names joined by `+`, `*`, `:` and `-`. `C(name)` makes a factor."""
        require(isinstance(text, str) and text.strip(), f"--effects takes a formula, {_EXAMPLE}.")
        if len(text) > _LONGEST:
            raise LimitError(f"A formula has at most {_LONGEST} characters.")
        outside = re.sub(r"`[^`]*`", "x", text)
        require("|" not in outside, "Leave random effects out of --effects: people have their own.")
        # Each product or power can multiply the number of terms, so both are bounded first.
        _limit_variables(len(set(re.findall(r"`[^`]*`|(?!C\()[^\W\d][\w.]*", text))))
        require(
            len(re.findall(r"\^|\*\*", outside)) == len(re.findall(r"(?:\^|\*\*)\s*2\b", outside)),
            "The only power that --effects takes is (a + b + c)**2, for all pairs.",
        )
        try:
            parsed = (
                DefaultFormulaParser(feature_flags=set()).get_terms(text.strip().lstrip("~")).root
            )
        except (FormulaicError, SyntaxError, ValueError, TypeError, IndexError) as error:
            reason = str(error).strip().splitlines()[0]
            raise SettingsError(
                f"Cannot read --effects {text!r}. Write one {_EXAMPLE}. {reason}"
            ) from error
        terms, factors = {}, []
        for term in parsed:
            names = []
            for factor in term.factors:
                if factor.eval_method.value == "lookup":
                    names.append(factor.expr)
                elif marked := _AS_FACTOR.fullmatch(factor.expr):
                    names.append(marked[1] or marked[2])
                    factors.append(names[-1])
                else:
                    require(
                        factor.expr == "1",
                        f"--effects takes column names, not {factor.expr!r}. Compute such a "
                        "column beforehand; write a name that has spaces in `backticks`.",
                    )
            if names:
                terms[frozenset(names)] = tuple(dict.fromkeys(names))
        require(terms, f"--effects names no column. Write a formula {_EXAMPLE}.")
        for term in terms.values():
            require(
                len(term) == 1 or all(frozenset(term) - {name} in terms for name in term),
                f"The interaction {':'.join(term)} needs its main effects. "
                f"Write {' * '.join(term)}.",
            )
        return cls(tuple(sorted(terms.values(), key=len)), tuple(dict.fromkeys(factors)))

    def columns(self, by: str | Iterable[str] | None) -> list[str]:
        """Return the columns that the reader must split by: `by`, and the formula's own."""
        given = [by] if isinstance(by, str) else list(by or ())
        return list(dict.fromkeys([*given, *self.variables]))

    def among(self, labels: Iterable[str]) -> Formula:
        """Follow the reader where it has renamed a column, as it does one called `n`."""
        known = set(labels)
        renamed = {name: name if name in known else f"by_{name}" for name in self.variables}
        for name, label in renamed.items():
            require(
                label in known, f"Leave {name} out of --effects: people have effects of their own."
            )
        terms = tuple(tuple(renamed[name] for name in term) for term in self.terms)
        return Formula(terms, tuple(renamed[name] for name in self.factors if name in renamed))

    def __str__(self) -> str:
        return " + ".join(":".join(term) for term in self.terms) or "1"


def _limit_variables(count: int) -> None:
    if count > _MOST_VARIABLES:
        raise LimitError(f"A study's model takes at most {_MOST_VARIABLES} columns, not {count}.")
