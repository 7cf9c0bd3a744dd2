# %% [markdown]
# # Categories: log-linear models of agreement
#
# Two experts rated 611 jobs for exposure to sensitizers as none, likely or high
# ([Hunt et al. 2015](https://doi.org/10.1093/annhyg/mev011)). How well do they agree, and which categories
# do they confuse? We repeat that analysis on the published table, add a covariate on a second real data
# set, and then relate the odds ratio to kappa by simulation.
#
# ## The data

# %%
import numpy as np
import pandas as pd

import boundagree as ba

jobs, experts = ba.datasets.sensitizers(), ["expert1", "expert2"]
print(pd.crosstab(jobs.expert1, jobs.expert2))

# %%
for weights in (None, "linear", "quadratic"):
    kappa = ba.kappa(jobs, experts, weights=weights)
    print(f"{weights or 'unweighted':>10}: {kappa.estimate:.4f} ({kappa.lower:.2f}, {kappa.upper:.2f})")

# %% [markdown]
# The paper gives 0.52 for quadratic weights; that is the value for linear ones.
#
# ## The model and the fit
#
# Kappa is one number, and it depends on how common each category is. A log-linear model keeps those margins
# apart from agreement. `margins` gives both experts the same ones, since "expert 1" is an arbitrary label
# here. `exact` is the excess on the diagonal, and `association` the tendency of high to go with high.

# %%
model = ba.loglinear("~ margins + exact + association", jobs, experts)
print(model)

# %%
model.plot("agreement")

# %% [markdown]
# The odds ratio of 6.1 for neighbouring categories is the paper's. Its off-diagonal odds ratio, 1.6, is a
# local one:

# %%
local = model.odds_ratios("local").sel(row="none", column="likely")
print(f"{local.estimate:.1f} ({local.lower:.1f}, {local.upper:.1f})")

# %% [markdown]
# Both terms are needed. These are models 7, 8 and 9 of the paper's Table 2, whose "deviances" are -2 times
# the log-likelihoods below.

# %%
smaller = [ba.loglinear(f"~ margins + {term}", jobs, experts) for term in ("exact", "association")]
print(ba.compare(model, *smaller).round(3).to_string())

# %% [markdown]
# ## The check
#
# The printed model says that it fits badly. It expects too few agreements on "none" and too many on "high":

# %%
model.plot("residuals")

# %% [markdown]
# With an agreement term for each category the model fits, and the answer changes.

# %%
by_level = ba.loglinear("~ margins + exact_by_level", jobs, experts)
print(by_level)

# %%
by_level.plot("odds_ratios")

# %% [markdown]
# ## The answer
#
# > The experts distinguished no exposure from likely exposure moderately well (odds ratio of agreement 9.2,
# > 95% CI 5.5 to 15.3), but likely from high exposure poorly (2.4, 1.2 to 4.5; G² = 4.64 on 3 df).
#
# ## A covariate
#
# The paper's stratified tables are not available to us, so we turn to two neurologists who diagnosed
# patients from Winnipeg and from New Orleans (Westlund and Kurland 1953). Do they agree less on one city's
# patients? Each row is a cell, with its count in `n`. The formula names no margins, so each neurologist gets
# their own in each city.

# %%
patients, neurologists = ba.datasets.ms_patients(), ["new_orleans", "winnipeg"]
cities = ba.loglinear("n ~ city * (exact + association)", patients, neurologists)
test = cities.test("city")
print(f"Likelihood ratio {test.statistic:.2f} on {test.df:d} df, p = {test.p_value:.2f}")

# %%
cities.plot("agreement")

# %% [markdown]
# The boxes differ between the cities: the Winnipeg neurologist called far more of the Winnipeg patients
# certain. A model that ignores this mistakes it for a difference in agreement, so it is fitted only with
# `strict=False`.

# %%
for margins in ("city * (new_orleans + winnipeg)", "new_orleans + winnipeg"):
    fitted = ba.loglinear(f"n ~ {margins} + city * association", patients, neurologists, strict=False)
    print(f"{margins:>31}: p = {fitted.test('city').p_value:.2g}")

# %% [markdown]
# Backward elimination keeps a covariate's margins for as long as agreement depends on it.

# %%
print(cities.eliminate())

# %% [markdown]
# > Allowing for each neurologist's use of the scale in each city, there was no evidence that agreement
# > differed between the cities (likelihood ratio 0.98 on 2 df, p = 0.61).
#
# ## Percent agreement, kappa and the odds ratio
#
# The paper's Table 4 matches an odds ratio of 5 with 70% agreement and a weighted kappa of 0.4, and 45 with
# 85% and 0.7, from simulated 3x3 tables with balanced margins. It does not say where the disagreements fall,
# so we simulate two kinds of table: with errors of any size alike (`exact` alone), and with mostly
# near misses (`association` alone).

# %%
rng = np.random.default_rng(2015)
steps = np.abs(np.subtract.outer(range(3), range(3)))
rows = []
for errors, term, penalty in (("any size", "exact", steps > 0), ("near misses", "association", steps**2)):
    for odds_ratio in (1, 2, 5, 15, 45, 150):
        shares = odds_ratio ** (penalty / -2)
        for _ in range(50):  # scaling rows and columns balances the margins, and keeps the odds ratios
            shares = shares.T / shares.sum(axis=0)[:, None] / 3
        table = rng.multinomial(100_000, shares.ravel()).reshape(3, 3)
        rows.append(
            {
                "errors": errors,
                "odds ratio": ba.loglinear(f"~ {term}", table).odds_ratios().estimate[0, 1].item(),
                "% agreement": 100 * np.trace(table) / table.sum(),
                "linear kappa": ba.kappa(table, weights="linear").estimate.item(),
                "quadratic kappa": ba.kappa(table, weights="quadratic").estimate.item(),
            }
        )
print(pd.DataFrame(rows).round(2).to_string(index=False))

# %% [markdown]
# Neither kind reproduces the paper's table:
#
# - An odds ratio of 5 goes with 53% or 64% agreement, not 70%. At 45, near misses give 84%, close to the
#   paper's 85%, but errors of any size give 77%.
# - The paper's kappas of 0.4 and 0.7 lie between ours: with linear weights 0.29 or 0.57 at an odds ratio of
#   5, and 0.65 or 0.82 at 45.
# - With no agreement beyond chance a third of the ratings agree, so the paper's "poor" band starts at 33%,
#   not 50%.
#
# No one conversion holds even with balanced margins. The words poor, moderate and strong that a printed 3x3
# model shows are the paper's rough guide; report the odds ratio with its interval.
