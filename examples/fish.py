"""Sort salmon from sea bass by lightness, and watch the boundary move as one mistake gets dearer.

A customer who finds sea bass in a can of salmon minds more than one who finds the reverse.
"""

from scipy.stats import norm

from minrisk import Loss, Problem

LIGHTNESS = {"salmon": norm(4, 1), "sea bass": norm(6, 1)}
PRIORS = {"salmon": 2 / 3, "sea bass": 1 / 3}

print("cost of bass   salmon up to   bass sold   salmon sold   cost per   cost if the")
print("as salmon      lightness      as salmon   as bass       fish       cost is ignored")
for cost in (1, 2, 5, 10, 50):
    fish = Problem(LIGHTNESS, PRIORS, Loss({"sea bass": {"salmon": cost}}))
    best, fewest_errors = fish.solve("risk"), fish.solve("map")
    (boundary,) = best.boundaries
    print(
        f"{cost:<15}{boundary:<15.3f}{best.confusion[1, 0]:<12.1%}{best.confusion[0, 1]:<14.1%}"
        f"{best.risk:<11.3f}{fewest_errors.risk:.3f}"
    )

loss = Loss({"sea bass": {"salmon": 10}}, actions={"inspect": 0.3})
fish = Problem(LIGHTNESS, PRIORS, loss)
answer = fish.solve()
low, high = answer.boundaries
print(f"\nAt a cost of 10, and 0.3 to inspect a fish, inspect from {low:.3f} to {high:.3f}.")
print(f"That brings the cost per fish down to {answer.risk:.3f}.")

one = fish.decide(5)
print(f"A fish of lightness 5 is salmon with probability {one.posterior[0]:.3f}: {one.decision}.")
