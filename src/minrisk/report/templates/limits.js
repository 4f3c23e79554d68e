// Limits, budgets and caps on errors, kept at other costs. Each is a price, raised until it holds.

const HALVINGS = 55;
const SWEEPS = 4;
const ROUNDS = 60;

const isError = (truth, action) => (study.errors ? study.errors[truth][action] : action !== truth && action < classes);

// What an action takes of a limit on rows, or of a budget.
function usage(goal, row, action) {
  return goal.spend ? goal.spend[action][0] * row.amounts[goal.spend[action][1]] : Number(action === goal.action);
}

// What one unit of a goal's price adds to an action's risk. Rows that tie for a limited action are
// told apart by lot, so that they can share what room there is.
function surcharge(goal, row, action) {
  if ("truth" in goal) return isError(goal.truth, action) * row.chances[goal.truth];
  return usage(goal, row, action) * (1 + 1e-7 * row.lot);
}

// A tie goes to the earlier action, also where rounding has tipped it.
function cheapest(row, prices) {
  let best = 0, least = Infinity;
  for (let action = 0; action < actions; action++) {
    let risk = row.risks[action];
    for (let n = 0; n < prices.length; n++) risk += prices[n] * surcharge(study.goals[n], row, action);
    risk += Math.abs(risk) * (ROUNDING * (action + 1));
    if (risk < least) [best, least] = [action, risk];
  }
  return best;
}

// How far a goal's share is exceeded.
function excess(goal, rows, prices) {
  let used = 0, whole = 0;
  for (const row of rows) {
    if ("truth" in goal && row.truth !== goal.truth) continue;
    const action = cheapest(row, prices);
    const weight = "truth" in goal ? row.weight : row.weight * row.share;
    used += weight * ("truth" in goal ? isError(row.truth, action) : usage(goal, row, action));
    whole += weight;
  }
  return (whole && used / whole) - goal.share - 1e-9;
}

// The prices, with those of the goals in `group` moved together to the least that keep their sum.
// They are NaN if none do.
function repriced(group, rows, prices, unit) {
  const moved = (by) => prices.map((price, n) => (group.includes(n) ? price + by : price));
  const keeps = (by) => sum(group.map((n) => excess(study.goals[n], rows, moved(by)))) <= 0;
  let low = -Math.min(...group.map((n) => prices[n])), high = unit;
  if (keeps(low)) return moved(low);
  for (; !keeps(high); high *= 16) if (high > 1e30 * unit) return moved(NaN);
  for (let step = 0; step < HALVINGS; step++) {
    const middle = (low + high) / 2;
    if (keeps(middle)) high = middle;
    else low = middle;
  }
  return moved(high);
}

// Limits that compete for the same rows would outbid each other in tiny steps, so they also move
// together. Any goal that then fails bids more in each round, so that this ends.
// Gives null if they cannot all be kept.
function pricesFor(rows) {
  let prices = study.goals.map(() => 0);
  if (!prices.length) return prices;
  const unit = sum(rows.map((row) => Math.max(...row.risks) - Math.min(...row.risks))) / rows.length || 1;
  for (let sweep = 0; sweep < SWEEPS && prices.length > 1; sweep++) {
    const binding = [...prices.keys()].filter((n) => prices[n] && "action" in study.goals[n]);
    if (binding.length > 1) prices = repriced(binding, rows, prices, unit);
    for (const n of prices.keys()) prices = repriced([n], rows, prices, unit);
  }
  for (let round = 0; round < ROUNDS * prices.length && !prices.some(isNaN); round++) {
    const n = study.goals.findIndex((goal) => excess(goal, rows, prices) > 0);
    if (n < 0) return prices;
    prices = repriced([n], rows, prices, unit);
    if (prices.length > 1) prices[n] *= 1 + 1e-4 * 1.15 ** (round / prices.length);
  }
  return null;
}
