// Limits, budgets and caps on errors, kept at other costs. Each is a price, raised until it holds.

const HALVINGS = 55;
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

function holds(goal, rows, prices) {
  let used = 0, whole = 0;
  for (const row of rows) {
    if ("truth" in goal && row.truth !== goal.truth) continue;
    const action = cheapest(row, prices);
    const weight = "truth" in goal ? row.weight : row.weight * row.share;
    used += weight * ("truth" in goal ? isError(row.truth, action) : usage(goal, row, action));
    whole += weight;
  }
  return used <= (goal.share + 1e-9) * whole;
}

// The least price of goal n that keeps it, or NaN if none does.
function leastPrice(n, rows, prices, unit) {
  const keeps = (price) => holds(study.goals[n], rows, prices.map((old, i) => (i === n ? price : old)));
  let low = prices[n], high = low + unit;
  for (; !keeps(high); high *= 16) if (high > 1e30 * unit) return NaN;
  for (let step = 0; step < HALVINGS; step++) {
    const middle = (low + high) / 2;
    if (keeps(middle)) high = middle;
    else low = middle;
  }
  return high;
}

// Goals that compete for the same rows outbid each other, by more in each round, so that it ends.
// Gives null if they cannot all be kept.
function pricesFor(rows) {
  const prices = study.goals.map(() => 0);
  if (!prices.length) return prices;
  const unit = sum(rows.map((row) => Math.max(...row.risks) - Math.min(...row.risks))) / rows.length || 1;
  for (let round = 0; round < ROUNDS * prices.length; round++) {
    const n = study.goals.findIndex((goal) => !holds(goal, rows, prices));
    if (n < 0) return prices;
    const overbid = round < prices.length ? 0 : 1e-4 * 1.15 ** (round / prices.length);
    prices[n] = leastPrice(n, rows, prices, unit) * (1 + overbid);
    if (isNaN(prices[n])) break;
  }
  return null;
}
