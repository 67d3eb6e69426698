"""The intervals, against populations whose true figures are known."""

import numpy as np
import pytest

from examiner.ranking.bootstrap import Bootstrap, interval, median, ratio


def bootstrap(size):
    """Laid out as the standard exam is: two families, and four kinds in turn."""
    return Bootstrap([str(2 * n // size) for n in range(size)], [str(n % 4) for n in range(size)])


def share_held(size, statistics, true):
    drawing = bootstrap(size)
    pairs = zip(drawing.measure(statistics, range(size)), drawing.resample(statistics), strict=True)
    widening = drawing.widening(range(size))
    intervals = [interval(value + widening * (drawn - value)) for value, drawn in pairs]
    return np.mean([low <= true <= high for low, high in intervals])


def found_gaps(size, spoiled, exams=1000):
    """Two solutions find fewer glasses on harder tables. The second loses some tables whole."""
    random = np.random.RandomState(1)
    glasses = random.randint(4, 7, (exams, size))
    chance = 1 - 0.4 * random.beta(2, 2, glasses.shape)  # 0.8 on average
    first = random.binomial(glasses, chance)
    second = random.binomial(glasses, chance) * (random.rand(exams, size) >= spoiled)
    return 1.0 * (second - first), 1.0 * glasses, -0.8 * spoiled


@pytest.mark.parametrize("size", [8, 20, 40, 200])
def test_the_interval_holds_the_true_gap_about_95_times_in_100(size):
    gaps, glasses, true = found_gaps(size, spoiled=0.2)
    held = share_held(size, list(map(ratio, gaps, glasses)), true)
    print(f"{size} arrangements: held in {held:.1%} of {len(gaps)} exams")
    assert (0.93 if size >= 40 else 0.90) <= held <= 0.97


def test_equal_solutions_are_separated_about_5_times_in_100():
    gaps, glasses, true = found_gaps(200, spoiled=0)
    separated = 1 - share_held(200, list(map(ratio, gaps, glasses)), true)
    print(f"equal solutions: separated in {separated:.1%} of {len(gaps)} exams")
    assert 0.03 <= separated <= 0.07


def test_a_medians_interval_holds_although_glasses_on_one_table_move_together():
    random, table = np.random.RandomState(2), np.repeat(np.arange(40), 4)
    exams = [random.normal(7, 3, 40)[table] + random.normal(0, 1, 160) for _ in range(200)]
    assert 0.91 <= share_held(40, [median(values, table) for values in exams], 7) <= 0.99


def test_a_weighted_median_is_that_of_the_glasses_written_out():
    random = np.random.RandomState(3)
    values, table = random.rand(30), random.randint(0, 9, 30)
    values[::7] = np.nan
    weights = random.randint(0, 4, (50, 9)).astype(np.int32)
    expected = [np.nanmedian(np.repeat(values, row[table])) for row in weights]
    assert median(values, table)(weights) == pytest.approx(expected)


def test_a_resample_keeps_the_exams_mix_of_families_and_kinds():
    one_stratum = ratio(1.0 * np.isin(np.arange(40), [0, 4, 8, 12, 16]), np.ones(40))
    assert set(bootstrap(40).resample([one_stratum])[0]) == {5 / 40}


def test_there_is_no_interval_from_one_arrangement():
    for size in (1, 40):
        drawing, alone = bootstrap(size), [median(np.array([1.0, 2.0]), np.array([0, 0]))]
        assert interval(drawing.widening(range(size)) * drawing.resample(alone)[0]) is None
