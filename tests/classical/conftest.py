import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def scores():
    """Simulated scores from 0 to 10 by four raters, in two arms and twelve slides."""
    rng = np.random.default_rng(1)
    slide = np.arange(240) % 12
    truth = 5 + rng.normal(size=12)[slide] + 1.5 * rng.normal(size=240)
    ratings = truth[:, None] + [0.5, 0, -0.5, 0] + rng.normal(size=(240, 4))
    frame = pd.DataFrame(ratings.round().clip(0, 10), columns=list("abcd"))
    return frame.assign(slide=slide, arm=rng.choice(["new", "old"], 240))


@pytest.fixture
def incomplete(scores):
    """The same, with a third of the last two raters' scores missing."""
    lost = np.random.default_rng(2).random((240, 2)) < 1 / 3
    scores[["c", "d"]] = scores[["c", "d"]].mask(lost)
    return scores


@pytest.fixture(scope="session")
def numerical_se():
    """The delta method's standard error, by differentiating an estimate with respect to each row's count."""

    def se(measure, frame, raters, **options):
        rows = frame.value_counts(raters, dropna=False).rename("n").reset_index()
        scale, slopes = 10**6, []
        for step in np.eye(len(rows), dtype=int):
            up, down = (
                float(measure(rows.assign(n=rows.n * scale + s), raters, counts="n", **options).estimate)
                for s in (step, -step)
            )
            slopes.append((up - down) * scale / 2)
        return np.sqrt(rows.n @ np.square(slopes) * len(frame) / (len(frame) - 1))

    return se
