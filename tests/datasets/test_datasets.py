import numpy as np
import pandas as pd
import pytest

import boundagree as ba

TABLES = {
    "sensitizers": (ba.datasets.sensitizers, None, "expert1", "expert2"),
    "pathologists_5x5": (ba.datasets.pathologists, None, "A", "B"),
    "pathologists_4x4": (lambda: ba.datasets.pathologists(grades=4), None, "A", "B"),
    "ms_patients": (ba.datasets.ms_patients, "city", "new_orleans", "winnipeg"),
    "vision": (ba.datasets.vision, "gender", "right", "left"),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_hold_the_published_counts(name, reference):
    load, stratum, first, second = TABLES[name]
    data = load()
    assert data[first].cat.ordered and data.attrs["source"] and not data.attrs["simulated"]
    for cell in pd.read_csv(reference / "tables.csv").query("table == @name").itertuples():
        rows = data[data[stratum] == cell.stratum] if stratum else data.assign(n=1)
        here = (rows[first].cat.codes == cell.row - 1) & (rows[second].cat.codes == cell.col - 1)
        assert rows["n"][here].sum() == cell.count


def test_simulated_coco_resembles_table_5():
    data = ba.datasets.coco()
    assert data["tablets"].value_counts(sort=False).to_dict() == {3: 280, 1: 363, 2: 382}
    assert data["tablets"].cat.categories[0] == 3
    by_tolerance = data.groupby(data["tolerance"] >= 7)[["patient", "physician"]]
    np.testing.assert_allclose(by_tolerance.size(), [587, 438], atol=50)
    np.testing.assert_allclose(by_tolerance.mean()["patient"], [69, 83], atol=3)
    assert data["patient"].corr(data["physician"]) == pytest.approx(0.7, abs=0.06)


def test_simulated_petra_resembles_table_7():
    data = ba.datasets.petra()
    assert np.histogram(data["das28"], [0, 2.6, 5.105, 10])[0].tolist() == [22, 31, 10]
    assert data["pet"].mean() > data["ultrasound"].mean()
    assert data["pet"].std() > data["ultrasound"].std()


@pytest.mark.parametrize(("load", "top"), [(ba.datasets.coco, 100), (ba.datasets.petra, 28)])
def test_simulated_data_say_so_and_are_always_the_same(load, top):
    data = load()
    assert data.attrs["simulated"] and load.__doc__.startswith("Simulated")
    assert data.iloc[:, :2].isin(range(top + 1)).all(axis=None)
    pd.testing.assert_frame_equal(data, load())
