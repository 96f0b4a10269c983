"""Finding the columns that say who or which a row is, by how their values behave.

A model would learn such values by heart, and then store and show them. docs/your-data.md states
the rules. A name such as patient_id is one more sign, and is neither needed nor enough.
"""

import re
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from afakit._tables.cells import Cells
from afakit._tables.columns import MIN_ROWS_OF_A_CATEGORY
from afakit._tables.header import NAMES_AN_ID

MIN_VALUES = 20
MIN_SUBJECTS = 8  # where the signs are strong
FEW_ROWS_EACH = 30
MAX_COMPARED = 50  # columns
MAX_ROWS = 50_000
_PERSON = r"patient|subject|person|participant|respondent|customer|user|pat|mrn"
_NAMES_A_PERSON = re.compile(rf"(?i)({_PERSON})([\W_]*(id|no|nr|num|number|code|name))?")
_SERIAL_OR_NAME = re.compile(r".*\d{3}.*|\S+@\S+|[^\da-z]\S*( \S+)* [^\sa-z]\S*")


def without_placeholder(values: pd.Series) -> pd.Series:
    """With a gap for a value such as "unknown", which is far commoner than all the many others."""
    counts = values.value_counts()
    has_one = len(counts) > MIN_VALUES and counts.iloc[0] > 3 * max(counts.iloc[1], 3)
    return values.mask(values == counts.index[0]) if has_one else values


class _Candidate:
    """The rows of one column that have a value, with their target and their other columns."""

    def __init__(self, values: pd.Series, ranks: Callable[[], pd.DataFrame], y: pd.Series | None):
        self.values = without_placeholder(values).dropna()
        self.has_placeholder = len(self.values) < values.count()
        self.y, self._ranks = y, ranks
        self.counts = self.values.value_counts()
        self.rows, self.distinct = len(self.values), len(self.counts)
        self.is_text = values.dtype == object
        self.has_few_rows_each = self.rows <= FEW_ROWS_EACH * self.distinct
        # In a real category a few values are common. Among people, nobody is.
        self.is_even = self.rows**2 >= 0.35 * self.distinct * (self.counts**2).sum()
        name = str(values.name).strip()
        self.names_a_person = bool(_NAMES_A_PERSON.fullmatch(name))
        self.names_an_id = self.names_a_person or bool(NAMES_AN_ID.search(name))

    @cached_property
    def is_in_runs(self) -> bool:
        changes = (self.values != self.values.shift()).sum()
        return self.rows >= 1.5 * self.distinct and changes <= 1.2 * self.distinct

    @cached_property
    def _fixed(self) -> pd.Series:
        """By column, whether rows with one value agree in it, and those with the next do not.

        A measurement says much the same of its neighbours, and a person's number says nothing.
        The last entry is for the target.
        """
        ranks = self._ranks().drop(columns=self.values.name, errors="ignore")
        codes = pd.Series(pd.factorize(self.values, sort=not self.is_text)[0], self.values.index)
        codes = codes[codes.index.isin(ranks.index)].sample(frac=1, random_state=0)
        codes = codes.sort_values(kind="stable")
        steps = ranks.loc[codes.index].diff() ** 2
        within, between = steps[codes.diff() == 0], steps[codes.diff() > 0]
        is_enough = within.count() * (between > 0).mean() >= 10
        is_near = within.mean() < 0.25 * between.mean()
        is_exact = ((within > 0).mean() < 0.05) & (ranks.max() > self.distinct / 3)
        is_decisive = is_exact | self.is_in_runs | (ranks.columns == "")
        return is_enough & is_near & is_decisive & (between.mean() > 0.7 * ranks.var())

    @cached_property
    def looks_like_one(self) -> bool:
        """By its name, or as a serial number, an e-mail address or a full name is written."""
        fits = [bool(_SERIAL_OR_NAME.fullmatch(str(value))) for value in self.counts.index[:200]]
        return self.names_an_id or (self.is_text and bool(np.mean(fits) >= 0.9))

    @cached_property
    def has_signs_of_subjects(self) -> bool:
        return not self.is_text or self.looks_like_one or self.is_in_runs or self._fixed.any()

    def is_identifier(self) -> bool:
        if self.distinct < MIN_SUBJECTS or not self.is_even:
            return False
        if self.has_placeholder and (self.is_text or self.values.median() < 1e6):
            return self.looks_like_one or (self.is_text and bool(self._fixed.any()))
        if self.distinct < MIN_VALUES:
            return self.looks_like_one and bool(self._fixed.any())
        return self._is_name() if self.is_text else self._is_number()

    def _is_name(self) -> bool:
        in_rare_values = self.counts[self.counts < MIN_ROWS_OF_A_CATEGORY].sum()
        if self.names_a_person or in_rare_values > 0.75 * self.rows:
            return True
        if not self.has_few_rows_each:
            if self.looks_like_one:
                return self.is_in_runs or bool(self._fixed.any())
            return self.is_in_runs and self._fixed.iloc[-1]
        if Cells("", self.values.to_numpy()).is_multi_select:
            return False
        return self.has_signs_of_subjects or not self._is_related(self.values, 0.01)

    def _is_number(self) -> bool:
        numbers = self.counts.index.to_series()
        if (numbers % 1 != 0).any() or numbers.min() < 0:
            return False
        width = numbers.max() - numbers.min() + 1
        is_unique = self.distinct >= 0.98 * self.rows
        is_sorted = self.values.is_monotonic_increasing or self.values.is_monotonic_decreasing
        if self.names_a_person or (self.names_an_id and (is_unique or self._fixed.any())):
            return True
        if is_unique and width < (10 if is_sorted else 1.5) * self.distinct:
            return True
        if not (self.has_few_rows_each or self.is_in_runs):
            return False
        is_flat = numbers.quantile(0.75) - numbers.quantile(0.25) > 0.35 * width
        if width < 1.25 * self.distinct or (is_sorted and self.is_in_runs):
            counts_up = self.is_in_runs and width == self.distinct and numbers.min() <= 1
            says_nothing = counts_up and not self._is_related(
                pd.qcut(self.values, 3, duplicates="drop"), 0.05
            )
            return says_nothing or (is_flat and bool(self._fixed.any()))
        # A long code, such as a phone number. An amount is round, or has a usual size or an effect.
        fewest, most = (len(f"{number:.0f}") for number in (numbers.min(), numbers.max()))
        if numbers.median() < 10_000 or (numbers % 10 == 0).mean() > 0.5:
            return False
        if most == 5 and not is_unique and width < 100 * self.distinct:  # such as days
            return False
        if fewest == most and (most >= 9 or (most >= 6 and is_sorted)):
            return True
        if not (is_flat or fewest == most >= 7) or (self.y is None and most < 7):
            return False
        quarters = pd.qcut(self.values.drop_duplicates(), 4)
        return self.y is None or not self._is_related(quarters, 0.001 if most > 5 else 0.05)

    def _is_related(self, groups: pd.Series, level: float) -> bool:
        """Whether the target differs between these groups of rows. Without one, it may."""
        if self.y is None:
            return True
        y = self.y[groups.index]
        bins = y if y.nunique() <= MIN_VALUES else pd.qcut(y, 3, labels=False, duplicates="drop")
        return bool(chi2_contingency(pd.crosstab(pd.factorize(groups)[0], bins)).pvalue < level)


def find_identifiers(
    table: pd.DataFrame, y: np.ndarray | None, candidates: list[str]
) -> tuple[list[str], str | None]:
    """Those ``candidates`` that are identifiers, and the one that says whose visit a row is."""
    table = table[sorted(table.columns)][:MAX_ROWS].reset_index(drop=True)
    target = None if y is None else pd.Series(y[:MAX_ROWS])

    @cache
    def ranks() -> pd.DataFrame:
        """Of the first columns and the target, without copies of a row."""
        compared = table.iloc[:, :MAX_COMPARED].assign(**{"": 0 if target is None else target})
        found = compared.apply(lambda column: pd.factorize(column, column.dtype != object)[0])
        return found.where(found >= 0)[~table.duplicated()]

    tried = (_Candidate(table[name], ranks, target) for name in sorted(candidates))
    found = [column for column in tried if column.is_identifier()]
    # A visit's own number hardly repeats, and a doctor has more rows than a patient.
    repeating = [c for c in found if c.distinct < c.rows]
    repeating = [c for c in repeating if c.rows < 3 * c.distinct or c.has_signs_of_subjects]
    repeating.sort(key=lambda c: (c.distinct <= 0.9 * c.rows, c.distinct))
    return [c.values.name for c in found], repeating[-1].values.name if repeating else None
