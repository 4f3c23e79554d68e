"""How many are happy? The 1998 General Social Survey asked 129 women aged 65 or over."""

from minrisk import Beta

priors = {
    "uniform": Beta.uniform(),
    "Jeffreys": Beta.jeffreys(),
    "90% sure of 40% to 70%": Beta.from_belief(0.4, 0.7, level=0.9),
}

print("118 of the 129 said that they were generally happy.")
for name, prior in priors.items():
    happy = prior.update(successes=118, trials=129)
    low, high = happy.interval(0.95)
    print(
        f"{name:>24}: {happy.mean:.1%} ({low:.1%} to {high:.1%}), "
        f"with the prior weighing {happy.prior_weight:.1%}"
    )

happy = priors["uniform"].update(successes=118, trials=129)
print(f"The chance that over 85% of all such women were happy is {happy.sf(0.85):.1%}.")
print(f"The chance that the next ten all say so is {happy.predictive(10)[10]:.1%}.")
