"""Which of two pages sells more, and is it safe to stop the test? The counts are made up."""

from minrisk import compare

SALE = 40  # what one sale is worth
TOLERANCE = 0.01  # the loss a visitor that is too small to care about

pages = compare(successes=[120, 140], trials=[1000, 1000], names=["old", "new"], value=SALE)

for name, chance, cost in zip(pages.names, pages.p_best, pages.expected_cost, strict=True):
    print(f"{name}: best with a chance of {chance:.1%}; choosing it loses {cost:.3f} a visitor")

low, high = pages.lift_interval(0.95)
print(f"The new page's lift is {pages.lift[1]:+.1%} ({low[1]:+.1%} to {high[1]:+.1%}).")

if pages.settled(tolerance=TOLERANCE):
    print(f"Stop, and keep the {pages.best} page.")
else:
    more = pages.trials_to_settle(tolerance=TOLERANCE)
    print(f"Keep going: {more:.0f} more visitors to each page would settle it half the time.")
