"""Finding the columns that say who or which a row is, by how their values behave.

A model would learn such values by heart, and then store and show them. But the best predictor in a
table shares some of their signs, so a column may be doubtful, and then only the user can tell.
A doubtful column that says nothing of the target is ignored, with a warning.

An identifier's values are nearly all different, count the rows, look like drawn numbers or e-mail
addresses, fix several other columns as a person does, or each have an effect of their own on the
target. A name such as ``patient`` or ``ward`` settles what behaviour leaves open. Dates other than
birth dates are features. Under a neutral name, these cannot be told from features:

- under 20 people, or people with over 50 rows each, unless something stays the same between visits;
- short numbers that repeat and say little of the target, such as people numbered 1 to 60;
- numbers that follow the target, have fractions, are round, or are spread like measurements.
"""

import math
import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2, chi2_contingency

from afakit._tables.dates import MONTH
from afakit._tables.header import NAMES_AN_ID

MIN_VALUES = 20
MIN_SUBJECTS = 8  # fewer values are a feature, unless they are marked as people
FEW_ROWS = 8  # for each value
MANY_ROWS = 50
SIGNIFICANCE = 0.01
OWN_EFFECTS_SIGNIFICANCE = 1e-5  # every column of whole numbers is tried, so this must be rare
EVEN_RANGE = 3.9  # standard deviations. A uniform distribution has 3.46, and a bell has more
MAX_COMPARED = 50  # columns
MAX_ROWS = 50_000  # that are compared
_TARGET = "\0target"  # its name among the compared columns
_NAMES_A_PERSON = re.compile(
    r"(?i)(patient|u?subj(ect)?|person|participant|respondent|customer|client|user|mrn|ssn"
    r"|(pat|student|pupil|employee|staff)(?=.))[\W_]*(id|no|nr|num|number|code|name)?"
    r"|(sur|last|family|full|first|given|fore)[\W_]*name"
)
_NAMES_A_CODE = re.compile(
    r"(?i)name|(tele)?phone|chart|record|account|serial"
    r"|.*(mrn|(phone|chart|record|account|serial|hospital|case)[\W_]*(no|nr|number))"
)
# A name that this list lacks costs a question, and never a stored identifier.
_NAMES_A_KIND = re.compile(
    r"(?i)(.*[\W_])?(ward|site|cent(re|er)|clinic|hospital|department|school|branch|store"
    r"|country|nationality|state|region|province|county|district|neighbou?rhood|city|town|zip"
    r"|post(al)?|product|brand|make|model|plan|tariff|category|type|kind|.+group|grade|stage"
    r"|status|reason|colou?r|species|breed|manufacturer|airline"
    r"|language|ethnicity|education|occupation|job|industry|sector"
    r"|diagnosis|dx|icd\d*|procedure|treatment|drug|symptom)s?([\W_]*(name|code))?"
)
_NAMES_AN_AMOUNT = re.compile(
    r"(?i)(.*[\W_])?(age|tenure|day|week|month|year|time|duration|salary|income|revenue|price|cost"
    r"|amount|balance|mileage|weight|dose|count|rank|score)s?"
)
NAMES_A_BIRTH = re.compile(r"(?i)dob|born|birth[\W_]*(date|day)|date[\W_]*of[\W_]*birth")
_CONTACT = r"\S+@\S+\.\w+|\+\d([ ()-]*\d){8,}|\(?\d{3}[ )-]+\d{3}[ -]\d{4}"  # e-mail or phone
_HASH = r"(?i)[\da-f-]{16,}"
_FULL_NAME = r"^(?![a-z])([^\W\d_]{2,}),? (?:\w\.? )?(?![a-z])([^\W\d_][\w'-]+)$"
_BETWEEN_ANSWERS = r" ?[,;|] ?"
_UNREAD_NUMBERS = (  # such as 120/80, 13:45, 5'11", 4.5*, 4.5- or 11 st 4
    r"(?i)\d{1,3}( ?[/x:'] ?\d{1,3}){1,2}(\"| ?[a-z]{1,4})?"
    r"|\W?\d{1,4}([.,]\d{1,3}([^\d.,-].{0,12}|-)?| [a-z%].{0,10})"
)
_CALENDAR = (  # an hour, day or week; a year or yyyymmdd; Unix time; a time of day; a month
    r"[0-4]?\d|5[0-3]|(19\d|20[0-3])\d([01]\d([0-3]\d)?)?|1[0-8]\d{8}(\d{3})?|\d\d?:\d\d.*"
    rf"|(?i:{MONTH})"
)

# A doubtful column that says nothing of the target is "idle": to leave it out loses nothing.
# An "unread" one is text that holds measurements, or lists of answers.
Verdict = Literal["identifier", "doubtful", "unread", "idle", "idle and unread", "feature"]


class Found(NamedTuple):
    verdicts: dict[str, Verdict]  # of the columns that are not plainly features
    subject: str | None  # the identifier that says whose visit a row is


def _judge_text(c: "_Candidate") -> Verdict:
    if c.is_named_as_a_kind and not (c.is_nearly_unique or c.is_unread or c.is_marked_as_people):
        return "feature"
    if c.is_marked_and_acts_so:
        return "identifier"
    if c.is_unread and c.is_mostly_rare:
        return "doubtful"
    if (
        c.is_nearly_unique
        or (c.has_few_rows_each and c.has_attributes)
        or (c.has_many_values and c.fixes_target and (c.is_mostly_rare or c.has_attributes))
    ):
        return "doubtful" if c.has_trend else "identifier"  # as ages written 045Y have
    if not c.has_many_values and (c.is_calendar or (c.has_many_rows_each and not c.is_marked)):
        return "doubtful" if c.has_attributes and not c.is_calendar else "feature"
    if c.fixes_target or c.has_attributes or c.has_full_names:
        return "doubtful"
    if c.has_many_values and (c.is_mostly_rare or c.is_marked or c.is_laid_out_as_visits):
        return "doubtful"
    if c.has_many_rows_each or c.is_calendar or c.is_unread:
        return "feature"
    # No sign tells thirty surnames from thirty towns, so their values are not stored unasked.
    # Fewer values are far more often a category, which nearly every small table has.
    return "doubtful" if c.has_many_values or c.is_marked else "feature"


def _judge_number(c: "_Candidate") -> Verdict:
    if c.is_marked_and_acts_so:
        return "identifier"
    if _NAMES_AN_AMOUNT.fullmatch(c.words):
        return "feature"
    if c.is_serial and c.starts_a_count:  # shuffled and with a trend, it may be a rank
        return "doubtful" if c.has_trend and not (c.only_rises or c.is_marked) else "identifier"
    if c.is_amount:
        return "feature"
    if c.is_nearly_unique:
        return "feature" if c.is_calendar else _judge_unique_number(c)
    if c.is_named_as_a_kind:
        return "feature"
    if c.digits < 4 and not (c.has_many_values and c.step == 1):  # as a scale or a count is
        return "doubtful" if c.fixes_target and (c.is_marked or c.has_attributes) else "feature"
    if c.counts_runs and not c.has_many_rows_each:
        return "identifier" if c.has_alike_rows and not c.has_trend else "doubtful"
    if c.is_calendar and not c.has_many_values:
        return "feature"
    if (c.fixes_target or c.has_attributes) and not c.has_trend:
        is_sure = c.has_few_rows_each and c.is_flat and not c.is_calendar
        return "identifier" if is_sure else "doubtful"
    # These keep their doubt despite a trend, as the ill may have been numbered first.
    if c.is_marked or c.is_long_code or (c.starts_a_count and c.has_attributes):
        return "doubtful"
    # Measurements that lie so far apart would not repeat.
    repeats = c.counts.median() >= 2 and c.step > 10 and not c.is_calendar
    is_like_people = c.digits >= 4 and (repeats or c.is_laid_out_as_visits)
    is_like_people |= c.is_mostly_rare and c.is_even and not c.is_calendar
    return "doubtful" if (is_like_people and not c.has_trend) or c.has_own_effects else "feature"


def _judge_unique_number(c: "_Candidate") -> Verdict:
    if c.is_serial:
        return "identifier" if c.digits >= 5 and not c.has_trend else "doubtful"
    if c.is_even and c.only_rises:  # a file that is sorted by class gives a row number a trend
        return "doubtful"
    if not (c.is_even or (c.is_one_length and (c.digits >= 7 or c.only_rises))) or c.has_trend:
        may_hold_a_birth_date = c.digits >= 10 and c.is_long_code
        return "doubtful" if may_hold_a_birth_date else "feature"
    return "identifier" if c.digits >= 10 else "doubtful"


def without_placeholder(values: pd.Series) -> pd.Series:
    """With a gap for a value such as "unknown", which is far commoner than all the many others."""
    counts = values.value_counts()
    has_one = len(counts) > MIN_VALUES and counts.iloc[0] > 3 * max(counts.iloc[1], 3)
    return values.mask(values == counts.index[0]) if has_one else values


class _Candidate:
    """The signs that one column shows, in the rows that have a value."""

    def __init__(self, values: pd.Series, ranks: Callable[[], pd.DataFrame], y: pd.DataFrame):
        self.name, self._y, self._ranks = str(values.name), y, ranks
        self.words = re.sub("(?<=[a-z])(?=[A-Z])", " ", self.name.strip())
        self.values = without_placeholder(values).dropna()
        self.counts = counts = self.values.value_counts()
        self.rows, self.distinct = len(self.values), len(counts)
        self.is_text = values.dtype == object
        self.has_placeholder = self.rows < values.count()
        self.has_many_values = self.distinct >= MIN_VALUES
        self.is_nearly_unique = self.has_many_values and self.distinct >= 0.9 * values.count()
        self.has_many_rows_each = counts[counts > MANY_ROWS].sum() > 0.5 * self.rows
        # The first is true of most values, whatever a few frequent attenders do. The second is
        # also true of most rows, which it is not in a category with a long tail.
        self.has_few_rows_each = self.has_many_values and counts.median() <= FEW_ROWS
        self.is_mostly_rare = (
            self.has_few_rows_each and counts[counts <= FEW_ROWS].sum() >= 0.5 * self.rows
        )

    def judge(self) -> Verdict:
        if not self.is_text and (self.is_birth_date or (self.numbers % 1).any()):
            shows_the_day = self.is_birth_date and self.digits == 8  # it was not read as a date
            return "doubtful" if shows_the_day or self.has_own_effects else "feature"
        rules = _judge_text if self.is_text else _judge_number
        verdict = rules(self) if self.distinct >= MIN_SUBJECTS else "feature"
        # Two values in a column named patient are a yes and a no.
        is_marked = self.distinct > 2 and verdict == "feature" and self.is_marked_as_people
        are_kinds = self._written.str.fullmatch("[a-z ]+").all()  # of customer: new, returning
        return "doubtful" if is_marked and not are_kinds else verdict

    # What the name, the written form and the order of the rows say.

    @cached_property
    def _written(self) -> pd.Series:
        values = pd.Series(self.counts.index[:200]).astype(str)
        return values if self.is_text else values.str.removesuffix(".0")

    @cached_property
    def is_calendar(self) -> bool:
        return bool(self._written.str.fullmatch(_CALENDAR).all())

    @cached_property
    def _lists_answers(self) -> bool:
        lists = self._written.str.split(_BETWEEN_ANSWERS)
        return bool(lists.str.len().nunique() > 2 and lists.explode().nunique() < len(lists) / 2)

    @cached_property
    def is_unread(self) -> bool:
        return self._lists_answers or self._written.str.fullmatch(_UNREAD_NUMBERS).mean() >= 0.5

    @property
    def is_birth_date(self) -> bool:
        return bool(NAMES_A_BIRTH.fullmatch(self.words))

    @property
    def is_named_as_a_kind(self) -> bool:
        return bool(_NAMES_A_KIND.fullmatch(self.words))

    @property
    def has_full_names(self) -> bool:
        """Two words each, of which neither is mostly the same, as North or Street is."""
        words = self._written.str.extract(_FULL_NAME)
        return bool(words[0].notna().mean() >= 0.9 and words.nunique().min() > 4)

    @property
    def is_laid_out_as_visits(self) -> bool:
        """Each value's rows lie together, or most values have the same modest number of rows."""
        lies_in_runs = (self.values != self.values.shift()).sum() <= 1.1 * self.distinct
        is_panel = (self.counts == self.counts.median()).mean() >= 0.7
        is_laid_out = lies_in_runs or (is_panel and not self.has_many_rows_each)
        return bool(is_laid_out and self.counts.median() > 2 and not self.is_calendar)

    @cached_property
    def is_marked_as_people(self) -> bool:
        return bool(_NAMES_A_PERSON.fullmatch(self.words)) or (
            self.is_text and self._written.str.fullmatch(_CONTACT).mean() >= 0.9
        )

    @cached_property
    def is_marked(self) -> bool:
        """As people, or as codes of anything: ward_id, a hash, or one prefix with a serial."""
        words = self.words
        if self.is_marked_as_people or NAMES_AN_ID.search(words) or _NAMES_A_CODE.fullmatch(words):
            return True
        if not self.is_text:
            return False
        prefixes = self._written.str.extract(r"^([^\W\d]\D*)[\d-]*\d{3}$")[0].value_counts()
        is_serial = prefixes.max() >= 0.9 * len(self._written)
        return bool(is_serial or self._written.str.fullmatch(_HASH).mean() >= 0.9)

    @property
    def is_marked_and_acts_so(self) -> bool:
        if self.is_marked_as_people:
            return self.has_many_values or self.fixes_target or self.has_attributes
        if not (self.is_marked and self.has_many_values):
            return False
        decides = self.has_few_rows_each and self.fixes_target
        return self.is_mostly_rare or self.has_attributes or decides

    # What rows with one value have in common.

    @cached_property
    def _likeness(self) -> pd.DataFrame:
        """By column, whether rows with one value are "equal" or "near", and the next value's not.

        A measurement says much the same of its neighbours, and a person's number says nothing.
        """
        ranks = self._ranks().drop(columns=self.name, errors="ignore")
        codes = pd.Series(pd.factorize(self.values, sort=not self.is_text)[0], self.values.index)
        codes = codes[codes.index.isin(ranks.index)].sample(frac=1, random_state=0)
        if self.is_text:  # which has no neighbours, even in a sorted file
            codes[:] = np.random.default_rng(0).permutation(self.distinct)[codes]
        codes = codes.sort_values(kind="stable")
        steps = ranks.loc[codes.index].diff() ** 2
        within, between = steps[codes.diff() == 0], steps[codes.diff() > 0]
        by_chance = within.count() * (between > 0).sum() / between.count()
        is_telling = (by_chance >= 10) & (between.mean() > 0.7 * ranks.var())
        equal, near = (within > 0).sum() <= 0.05 * by_chance, within.mean() < 0.25 * between.mean()
        return pd.DataFrame({"equal": is_telling & equal, "near": is_telling & near})

    @property
    def fixes_target(self) -> bool:
        return bool(self._likeness["equal"][_TARGET])

    @property
    def has_attributes(self) -> bool:
        """Several, as a person has. One may be a category's own code or size."""
        return bool(self._likeness["equal"].drop(_TARGET).sum() >= 2)

    @property
    def has_own_effects(self) -> bool:
        """Whether the target differs by value, and the next value says nothing of how."""
        if not self.has_many_values or self.counts.median() < 2 or self.is_calendar:
            return False
        y = self._ranks()[_TARGET].reindex(self.values.index).dropna()
        by_value = (y - y.mean()).groupby(self.values)
        z = (by_value.sum() / (by_value.size() * y.var()) ** 0.5).dropna().to_numpy()
        if len(z) < MIN_VALUES or chi2.sf(z @ z, len(z) - 1) >= OWN_EFFECTS_SIGNIFICANCE:
            return False
        return bool(z[1:] @ z[:-1] < (z @ z - len(z)) / 2 and self.is_flat)

    @property
    def has_alike_rows(self) -> bool:
        return bool(self._likeness["near"].any())

    # How whole numbers lie.

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.sort(self.counts.index.to_numpy(float))

    @cached_property
    def digits(self) -> int:
        return len(f"{np.quantile(abs(self.numbers), 0.75):.0f}")

    @cached_property
    def step(self) -> float:
        return float(np.median(np.diff(self.numbers)))

    @property
    def is_serial(self) -> bool:
        """Whether they lie so close that measurements would repeat, and yet do not."""
        repeats = (self.rows - self.distinct) / self.rows
        is_close = self.distinct >= MIN_VALUES * self.step and np.diff(self.numbers).min() == 1
        return self.is_nearly_unique and is_close and repeats * self.step <= 0.03

    @property
    def starts_a_count(self) -> bool:
        """At 0, 1, 101, 1001 and so on, or a little later where rows were left out."""
        first = self.numbers[0]
        return 0 <= first <= 5 * self.step - 4 or bool(re.fullmatch("10+1", f"{first:.0f}"))

    @property
    def counts_runs(self) -> bool:
        """As in 1, 1, 1, 2, 2, 3, and further than the days of a month."""
        return self.starts_a_count and self.distinct > 31 and self.values.is_monotonic_increasing

    @property
    def only_rises(self) -> bool:
        return self.values.is_monotonic_increasing and self.distinct == self.rows

    @property
    def is_amount(self) -> bool:
        """Round, or mostly 0."""
        return (self.numbers % 5 == 0).mean() > 0.6 or (self.has_placeholder and self.digits < 7)

    @property
    def is_one_length(self) -> bool:
        least, most = self.numbers[[0, -1]]
        return bool(least > 0 and len(f"{least:.0f}") == len(f"{most:.0f}"))

    @property
    def is_long_code(self) -> bool:
        return self.digits >= 9 and self.is_one_length and not self.is_calendar

    @property
    def is_even(self) -> bool:
        """Spread evenly over their range, as drawn numbers are. Measurements thin out at its ends.

        Short numbers must also be many and have no ties, since many a measurement is short.
        """
        is_telling = self.digits >= 5 or self.rows == self.distinct >= MANY_ROWS
        return bool(is_telling and self.is_flat)

    @property
    def is_flat(self) -> bool:
        return bool(np.ptp(self.numbers) < EVEN_RANGE * self.values.std())

    # What it says of the target.

    def _target_differs(self, groups: pd.Series) -> bool:
        groups = groups.iloc[:: len(groups) // MAX_ROWS + 1]
        for _, y in self._y.loc[groups.index].items():
            is_few = y.nunique() <= MIN_VALUES
            table = pd.crosstab(groups, y if is_few else pd.qcut(y, 3, False, duplicates="drop"))
            if not table.empty and chi2_contingency(table).pvalue < SIGNIFICANCE:
                return True
        return False

    def _follows(self, values: pd.Series) -> bool:
        """Whether the target differs between their quarters. Of a text, any number or answer."""
        parts = values.to_frame()
        if self.is_text and self._lists_answers:
            parts = values.astype(str).str.replace(_BETWEEN_ANSWERS, "|", regex=True)
            parts = parts[:MAX_ROWS].str.get_dummies()
        elif self.is_text:
            parts = values.astype(str).str.extract(r"^\W?(\d+)\D*(\d+)?").astype(float)
        quarters = (np.ceil(4 * part.dropna().rank(pct=True)) for _, part in parts.items())
        return any(map(self._target_differs, quarters))

    @cached_property
    def has_trend(self) -> bool:
        """With each value counted once, as a person's rows are alike."""
        return self._follows(self.values.drop_duplicates())

    @property
    def _adds_to_the_others(self) -> bool:
        """Whether it has a slope in a linear model of the ranks. Stronger columns may hide it."""
        ranks = self._ranks().copy()
        ranks[self.name] = self.values
        ranks = ranks.rank(pct=True).fillna(0.5)
        pair = ranks[[self.name, _TARGET]].to_numpy()
        others = np.c_[np.ones(len(ranks)), ranks.drop(columns=[self.name, _TARGET])]
        own, y = (pair - others @ np.linalg.lstsq(others, pair, rcond=None)[0]).T
        statistic = (len(others) - len(others.T)) * (own @ y) ** 2 / (own @ own * (y @ y) + 1e-12)
        return bool(chi2.sf(statistic, 1) < SIGNIFICANCE)

    def stays_suspect(self, verdict: Verdict) -> bool:
        """Whether it remains suspect once it is known whose each row is."""
        if self.is_text:
            is_unread = self.is_mostly_rare and self.is_unread
            return verdict == "identifier" or self.is_nearly_unique or is_unread
        return self.is_marked or self.is_serial or self.digits >= 7

    @property
    def if_doubtful(self) -> Verdict:
        is_unread = self.is_text and self.is_unread
        tells = self._y.empty or self._target_differs(self.values) or self._follows(self.values)
        if tells or (not self.is_text and self._adds_to_the_others):
            return "unread" if is_unread else "doubtful"
        return "idle and unread" if is_unread else "idle"


def _may_identify(values: pd.Series) -> bool:
    """A fraction is a measurement, unless its name says otherwise."""
    name = str(values.name).strip()
    is_marked = _NAMES_A_PERSON.fullmatch(name) or NAMES_AN_ID.search(name)
    return bool(values.dtype == object or is_marked or not (values % 1 > 0).any())


def find_identifiers(
    table: pd.DataFrame, y: np.ndarray | None, candidates: list[str], people: Any = None
) -> Found:
    """Judge the columns named in ``candidates``. ``people`` says whose each row is, if known."""
    table = table[sorted(table.columns)].reset_index(drop=True)
    targets = pd.DataFrame(y, table.index)

    @cache
    def ranks() -> pd.DataFrame:
        """Of the first columns and the target, in blocks of rows, without copies of a row."""
        rows = table[table.index // 1000 % math.ceil(len(table) / MAX_ROWS) == 0]
        compared = rows.iloc[:, :MAX_COMPARED].assign(**{_TARGET: targets.get(0, 0)})
        found = compared.apply(lambda column: pd.factorize(column, column.dtype != object)[0])
        return found.where(found >= 0)[~rows.duplicated()]

    columns = (table[name] for name in sorted(candidates))
    tried = (_Candidate(values, ranks, targets) for values in columns if _may_identify(values))
    judged = [(c, verdict) for c in tried if (verdict := c.judge()) != "feature"]
    subject = _subject_among([c for c, v in judged if v == "identifier" and people is None])
    if subject and not subject.is_nearly_unique:
        people = table[subject.name]
    verdicts, of_people = dict(judged), {}
    if people is not None:
        # A category is now learned only if several people share it. A number that goes with a
        # person may be their income or a second identifier, which one row of each tells apart.
        verdicts = {c: v for c, v in judged if c is subject or c.stays_suspect(v)}
        numbers = [c.name for c, _ in judged if not (c.is_text or c in verdicts)]
        first = ~pd.Series(np.asarray(people)).duplicated().to_numpy()
        own_y = None if y is None else y[first]
        of_people = find_identifiers(table[first], own_y, numbers).verdicts
    by_name = {c.name: c.if_doubtful if v == "doubtful" else v for c, v in verdicts.items()}
    return Found(by_name | of_people, subject.name if subject else None)


def _subject_among(identifiers: list[_Candidate]) -> _Candidate | None:
    """A visit's own number hardly repeats, and a doctor has more rows than a patient."""
    return max(
        (c for c in identifiers if c.distinct < c.rows),
        key=lambda c: (not c.is_nearly_unique, c.stays_suspect("identifier"), c.distinct),
        default=None,
    )
