import functools

import pytest
import xarray as xr

import boundagree as ba

SCENARIO = ba.Scenario.simple(ba.Normal(), 16, 0.5)


def scaled(factor):
    return lambda data, seed: (factor * data["rater1"].mean(), -1, 1)


def lines(folder):
    return sum(len(log.read_text().splitlines()) for log in folder.glob("*.jsonl"))


@pytest.fixture
def study(threads):
    return functools.partial(
        ba.simulation_study, scenarios=SCENARIO, methods=scaled(1), replicates=8, seed=1, executor=threads
    )


def test_interrupted_study_resumes_without_loss(study, threads, tmp_path, monkeypatch):
    class Bar:
        n = 0

        def __enter__(self):
            return self

        def __exit__(self, *error):
            pass

        def update(self, n):
            self.n += n
            if self.n == 3:
                raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("boundagree.studies.study.progress_bar", lambda *args, **options: Bar())
        study(folder=tmp_path)
    assert lines(tmp_path) == 3
    xr.testing.assert_identical(study(folder=tmp_path), study())
    assert lines(tmp_path) == 8


def test_study_can_be_extended_or_read_in_part_with_its_own_seed(study, tmp_path):
    seed = study(folder=tmp_path, seed=None).attrs["seed"]
    for replicates in (12, 5):
        found = study(folder=tmp_path, replicates=replicates, seed=None)
        xr.testing.assert_identical(found, study(replicates=replicates, seed=seed))
    assert lines(tmp_path) == 12


def test_line_torn_by_a_crash_is_run_again(study, tmp_path):
    whole = study(folder=tmp_path)
    (log,) = tmp_path.glob("*.jsonl")
    log.write_bytes(log.read_bytes()[:-20])
    xr.testing.assert_identical(study(folder=tmp_path), whole)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"level": 0.9},
        {"methods": scaled(2)},
        {"methods": lambda data, seed: (0, -1, 1)},
        {"scenarios": ba.Scenario.simple(ba.Normal(), 17, 0.5)},
        {"scenarios": ba.Scenario.simple(ba.Normal(), 16, 0.51)},
        {"scenarios": ba.Scenario.simple(ba.Continuous(), 16, 0.5)},
    ],
)
def test_another_studys_folder_is_refused(study, tmp_path, change):
    study(folder=tmp_path)
    with pytest.raises(ba.FileError, match=f"differs from this one in: {next(iter(change))}\\."):
        study(folder=tmp_path, **change)
    assert lines(tmp_path) == 8


def test_foreign_files_are_left_alone(study, tmp_path):
    (foreign := tmp_path / "study.json").write_text('{"title": "mine"}')
    with pytest.raises(ba.FileError, match="not from boundagree"):
        study(folder=tmp_path)
    with pytest.raises(ba.FileError, match="Could not keep"):
        study(folder=foreign)
    assert foreign.read_text() == '{"title": "mine"}'
