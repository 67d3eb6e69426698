"""Which condition orders solutions most as imported pictures do, against SciPy and known truths."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import examiner
from examiner.display.likeness import likeness_grids
from examiner.exam.conditions import CONDITIONS, cell_under
from examiner.identity import identify
from examiner.ranking.comparable import Entrant
from examiner.ranking.rank import make_table
from examiner.scorecard import ArrangementMarks, Counts, GlassMarks, SolutionIdentity

NAMES = "abcdef"
CELL = cache(cell_under)


def marks(family, number, earned):
    seen = {"truth": {}, "visible_pixels": (), "whole_pixels": ()}
    glass = GlassMarks(glass=1, kind="straight", status="found", earned=earned, **seen)
    facts = {"counts": Counts(put_out=1, found=1), "failures": (), "doubt_reasons": {}}
    return ArrangementMarks(
        family=family, number=number, kind="", earnings=earned, stake=1, glasses=[glass], **facts
    )


def table_of(**columns):
    """Each column holds what each solution earned on each table, which has one glass."""
    runs = []
    for column, earned in columns.items():
        condition = None if column == "photos" else column
        family = "packed" if column == "clear" else "ordinary"
        for name, row in zip(NAMES, earned, strict=False):
            tables = [marks(family, *each) for each in enumerate(row)]
            keys, cell = [each.key for each in tables], condition and CELL(condition)
            exam = identify(cell, keys, None, None if cell else "photos", condition)
            facts = SolutionIdentity(name=name), exam, examiner.Contract(), tables.copy
            runs.append(Entrant(*facts, cell_file=None if cell else "photos"))
    return make_table(runs)


def earnings(random, means, count, spread=0.12):
    """Tables differ in how hard they are for all, and for each solution."""
    noise = random.uniform(-1, 1, (1 + len(means), count)) * spread
    return np.array(means)[:, None] + noise[0] + noise[1:]


def widened_means(random, earned):
    """The manual's rule, written out: resampled means, moved from the mean as Student's t asks."""
    count, mean = earned.shape[1], earned.mean(axis=1)
    factor = np.sqrt(count / (count - 1)) * stats.t.ppf(0.975, count - 1) / stats.norm.ppf(0.975)
    return mean + factor * (earned[:, random.integers(count, size=count)].mean(axis=1) - mean)


@pytest.mark.slow
def test_tau_and_its_interval_agree_with_scipys_on_resamples_made_apart():
    random = np.random.default_rng(5)
    photos = earnings(random, np.linspace(0.7, 0.45, 6), 8)
    clear = earnings(random, [0.6, 0.66, 0.55, 0.57, 0.4, 0.5], 25)
    [likeness] = table_of(photos=photos, clear=clear).likeness
    tau = likeness.conditions[0].tau
    assert tau.value == pytest.approx(stats.kendalltau(photos.mean(1), clear.mean(1)).statistic)
    draws = [[widened_means(random, each) for each in (photos, clear)] for _ in range(1500)]
    taus = [stats.kendalltau(*each, method="asymptotic").statistic for each in draws]
    assert [tau.low, tau.high] == pytest.approx(np.quantile(taus, [0.025, 0.975]))


def test_each_column_has_its_own_interval_and_shared_arrangements_are_drawn_together():
    random = np.random.default_rng(1)
    photos, exact = (earnings(random, [0.5], count) for count in (8, 200))
    [row] = table_of(photos=photos, exact=exact, noisy=exact[:, :150]).choices
    for name, [earned] in (("photos", photos), ("exact", exact)):
        score = row.results[name].figures["score"]
        low, high = stats.t.interval(0.95, len(earned) - 1, earned.mean(), stats.sem(earned))
        assert score.high - score.low == pytest.approx(high - low, rel=0.07)
    [row] = table_of(exact=exact, noisy=exact[:, :150]).choices
    weights = np.r_[[1 / 400 + 1 / 300] * 150, [1 / 400] * 50]
    width = 2 * 1.97 * exact.std() * np.linalg.norm(weights)  # drawn apart, 27% less
    assert row.mean["score"].high - row.mean["score"].low == pytest.approx(width, rel=0.07)


def test_it_names_the_pairs_that_are_open_and_those_that_a_condition_turns_round():
    random = np.random.default_rng(2)
    photos = earnings(random, [0.8, 0.6, 0.4, 0.4], 30, 0.05)
    photos[3] = photos[2, ::-1] - 0.001
    columns = {
        "exact": np.ones((4, 10)),
        "noisy": earnings(random, [0.2, 0.4, 0.6, 0.8], 20, 0.05),
        "clear": earnings(random, [0.8, 0.6, 0.4, 0.2], 12, 0.05),
    }
    table = table_of(photos=photos, **columns)
    [grid] = likeness_grids(table).values()
    assert [(row[0], row[1], row[3]) for row in grid.rows] == [
        ("clear", "1.00", "5 of 5"),
        ("exact", "0.00", "0 of 5"),
        ("noisy", "-1.00", "0 of 5"),
    ]
    assert grid.remarks[:2] == ["Most alike: clear.", "That is more than the luck of the draw."]
    assert "The pictures cannot separate: c and d." in grid.remarks
    turned = {("a", "b"), ("a", "c"), ("a", "d"), ("b", "c"), ("b", "d")}
    assert set(table.likeness[0].conditions[2].turned_round) == turned


@pytest.mark.parametrize("count", [1, 3])
def test_too_few_pictures_are_said_to_be(count):
    random = np.random.default_rng(3)
    photos = earnings(random, [0.53, 0.5, 0.47], count)
    noisy, clear = (earnings(random, means, 20) for means in ([0.3, 0.5, 0.7], [0.7, 0.5, 0.3]))
    [grid] = likeness_grids(table_of(photos=photos, noisy=noisy, clear=clear)).values()
    assert "too few to tell the conditions apart" in grid.remarks[1]


@pytest.mark.slow
def test_the_interval_holds_the_true_tau_and_equal_conditions_are_seldom_told_apart():
    random, held, apart = np.random.default_rng(4), [], []
    for _ in range(60):
        true = random.uniform(0.3, 0.7, 6)
        drawn = true + random.normal(0, 0.1, 6)
        columns = {name: earnings(random, drawn, 20) for name in ("noisy", "clear")}
        [likeness] = table_of(photos=earnings(random, true, 8), **columns).likeness
        tau = next(each.tau for each in likeness.conditions if each.column == "clear")
        held.append(tau.low - 1e-9 <= stats.kendalltau(true, drawn).statistic <= tau.high + 1e-9)
        apart.append(likeness.conditions[1].behind.separated)
    print(f"held in {np.mean(held):.1%}; equal conditions told apart in {np.mean(apart):.1%}")
    assert np.mean(held) >= 0.93 and np.mean(apart) <= 0.05


def test_pictures_on_which_all_tie_give_no_tau():
    exact = earnings(np.random.default_rng(0), [0.5, 0.6], 5)
    table = table_of(photos=np.zeros((2, 5)), exact=exact)
    assert table.likeness[0].conditions == ()
    assert "All solutions tie on photos" in likeness_grids(table)["likeness-1"].remarks[0]


def test_each_cell_file_keeps_one_row_although_room_has_a_camera_of_its_own():
    runs, tables = [], [marks("ordinary", 0, 1)]
    for condition in CONDITIONS:
        for file, error_mm in (("a.toml", 1), ("b.toml", 2)):
            cell = cell_under(condition, examiner.Cell(arm={"error_mm": error_mm}))
            exam = identify(cell, [tables[0].key], condition=condition)
            facts = SolutionIdentity(name="x"), exam, examiner.Contract(), tables.copy
            runs.append(Entrant(*facts, cell_file=file))
    rows = make_table(runs, "score").choices
    assert [(row.name, *row.results) for row in rows] == [
        ("x, a", *CONDITIONS),
        ("x, b", *CONDITIONS),
    ]
    alone = make_table(runs[::2])
    assert (alone.by, [row.name for row in alone.choices]) == ("score", ["x"])
