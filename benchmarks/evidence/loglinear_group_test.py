"""How often the test of a group rejects when agreement is equal and only the margins differ.

Tables are simulated from a log-linear model with the same exact and association terms in both groups.

    python benchmarks/evidence/loglinear_group_test.py [data sets per setting]
"""

import sys

import numpy as np

import boundagree as ba


def probabilities(margins):
    scores = np.arange(1, 4)
    odds = np.exp(np.add.outer(margins, margins) + 0.45 * np.eye(3) + 0.9 * np.outer(scores, scores))
    return odds.ravel() / odds.sum()


def main(n_sets):
    groups = [probabilities([0, -2.3, -4.6]), probabilities([0, -1.3, -3.3])]
    print(f"{n_sets} simulated data sets per setting; percentage rejected at 5%\n")
    print("| Items per group | `~ g * (exact + association)` | Margins shared by the groups |\n|---|---|---|")
    for n in (100, 300, 3000):
        rng, p_values = np.random.default_rng(n), []
        for _ in range(n_sets):
            tables = rng.multinomial(n, groups).reshape(2, 3, 3)
            right = ba.loglinear("~ stratum * (exact + association)", tables)
            wrong = ba.loglinear("~ margins + stratum * (exact + association)", tables, strict=False)
            p_values.append([model.test("stratum").p_value.item() for model in (right, wrong)])
        print(
            f"| {n} | {' | '.join(f'{100 * share:.1f}' for share in np.mean(np.less(p_values, 0.05), 0))} |"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
