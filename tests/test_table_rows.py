"""The tables of a run are computed and written as rows, with the results that pandas gives."""

import math
import pickle
import random

import numpy as np
import pandas as pd

import benchkit
from benchkit.analysis.error_causes import sum_undirected_confusions
from benchkit.schema.tables import COLUMNS, build_typed_rows, build_typed_table, convert_to_rows
from benchkit.storage.csv_files import read_csv, write_csv_rows
from benchkit.storage.table_field import select_rows


def test_rows_are_written_as_pandas_writes_them_and_are_read_back(tmp_path):
    rows = [
        {"system": 'a,"b"\nc', "significant": np.True_, "p": np.float64(1e-5), "only_system": np.int64(3)},
        {"system": "NA", "significant": False, "p": math.nan, "difference": -1 / 3, "only_system": math.nan},
        {"system": "ß", "significant": True, "p": 1, "difference": math.inf, "ci_low": 1e22, "only_other": 2.0},
    ]
    path, table = tmp_path / "pairs.csv", build_typed_table("pairs", rows)
    write_csv_rows(build_typed_rows("pairs", rows), COLUMNS["pairs"], path)
    assert path.read_bytes().decode() == table.to_csv(index=False, lineterminator="\n")
    pd.testing.assert_frame_equal(read_csv(path, COLUMNS["pairs"]), table)


def test_undirected_confusions_equal_a_pandas_aggregation():
    generator, tags = random.Random(0), ["NN", "NE", "$(", "Ä", "a", None]
    rows = [
        {name: generator.choice("ab") for name in ("system", "gold", "level", "variant")}
        | {
            "gold_tag": generator.choice(tags),
            "predicted_tag": generator.choice(tags),
            "count": generator.randint(1, 3),
        }
        for _ in range(300)
    ]
    table, keys = pd.DataFrame(rows).dropna(), ["gold", "level", "variant", "tag", "other_tag"]
    pairs = table[["gold_tag", "predicted_tag"]]
    table = table.assign(tag=pairs.min(axis=1), other_tag=pairs.max(axis=1))
    expected = table.groupby([*keys, "system"], as_index=False)[["count"]].sum()
    expected["all_systems"] = expected.groupby(keys)["count"].transform("sum")
    expected = expected.sort_values([*keys[:3], "all_systems"], ascending=[True, True, True, False])
    assert sum_undirected_confusions(rows) == convert_to_rows(expected)


def test_table_has_the_same_rows_before_and_after_it_becomes_a_data_frame():
    gold = benchkit.read_corpus({"form": [["a", "b", "c"]], "xpos": [["NN", "NE", "NN"]]})
    run = pickle.loads(pickle.dumps(benchkit.score(gold, {"system": ["NN", "NN", None]})))
    rows_by_table = {name: select_rows(run, name, gold=run.gold().name) for name in COLUMNS}
    assert rows_by_table["confusions"]
    for name, dtypes in COLUMNS.items():
        assert getattr(run, name) is getattr(run, name)
        assert getattr(run, name).dtypes.astype(str).to_dict() == dtypes
        assert select_rows(run, name, gold=run.gold().name) == rows_by_table[name]
