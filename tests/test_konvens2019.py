"""The recorded systems of Ortmann, Roussel and Dipper (2019) reproduce the published scores."""

import csv

import pytest
from samples import find_score_row

import benchkit

TOLERANCE = 1e-6


def score_recorded_systems(rules):
    return benchkit.run("none", "konvens2019", recorded=True, rules=rules)


@pytest.fixture
def expected(mirror):
    table = mirror.parent / "konvens2019" / "expected.tsv"
    if not table.exists():
        pytest.skip("needs konvens2019/expected.tsv in the parent directory of the mirror")
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def find_mismatches(run, expected, get_expected_value):
    values = run.headline().set_index(["system", "level", "variant", "slice"])["value"].to_dict()
    mismatches = []
    for cell in expected:
        level, variant = ("xpos", "nn-ne") if cell["level"] == "xpos-nn-ne" else (cell["level"], "mapped")
        slice_name = "all" if cell["register"] == "all" else f"register={cell['register']}"
        value = values.pop((f"{cell['system']}-2019", level, variant, slice_name))
        if abs(value - float(get_expected_value(cell))) > TOLERANCE:
            mismatches.append((cell["system"], cell["level"], cell["register"], value, get_expected_value(cell)))
    unexpected = [key for key in values if key[2] == "mapped" and "vocabulary" not in key[3] and "args:" not in key[1]]
    return mismatches + unexpected


def test_published_rules_reproduce_published_values(expected):
    run = score_recorded_systems("konvens2019-published")
    assert find_mismatches(run, expected, lambda cell: cell["value"]) == []
    assert (len(run.gold().systems), sum(bool(cell["published"]) for cell in expected)) == (16, 73)
    assert benchkit.markdown_report(run).count("| pretrained") == 8


def test_default_rules_reproduce_corrected_values(expected):
    assert (
        find_mismatches(score_recorded_systems("default"), expected, lambda cell: cell["strict"] or cell["value"]) == []
    )


def test_recorded_output_has_same_score_when_passed_as_path(mirror):
    [directory] = mirror.glob("rubcompling/konvens2019/*/data/system/stanfordnlp/pos")
    run = benchkit.score("konvens2019", directory, system_tagset="stts-gsd")
    assert round(find_score_row(run)["value"], 4) == 0.9427
