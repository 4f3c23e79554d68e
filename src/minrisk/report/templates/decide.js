"use strict";

// The tested rows, decided again. Each step does its arithmetic in the order of minrisk.decision.

const study = JSON.parse(document.getElementById("study").textContent);
const classes = study.lines.length;
const actions = study.columns.length;

const ROUNDING = 1e-14;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const zeros = (lines, columns) => Array.from({ length: lines }, () => new Float64Array(columns));
const unpacked = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt()).buffer);

const probabilities = unpacked(study.probabilities, Float64Array);
const logLikelihoods = unpacked(study.logLikelihoods, Float64Array);
const sharesOfRow = unpacked(study.sharesOfRow, Uint16Array);
const bandsOfRow = study.amounts.map((amount) => unpacked(amount.bandOfRow, Uint8Array));
const weightBands = study.weights && unpacked(study.weights.bandOfRow, Uint8Array);
const weightOf = (row) => (weightBands ? study.weights.bands[weightBands[row]] : 1);

// A loss has a factor for each class and action, and the part that it belongs to: 0 for a fixed
// cost, or else the amount that it multiplies, counted from 1.
function givenLoss() {
  const loss = { factors: zeros(classes, actions), parts: zeros(classes, actions) };
  loss.factors.forEach((line, k) => line.fill(1).fill(0, k, k + 1));
  for (const [k, action, factor, part] of study.cells) {
    loss.factors[k][action] = factor;
    loss.parts[k][action] = part;
  }
  return loss;
}

// Classes with no prior of their own divide the rest in proportion to their shares, or evenly.
function filledPriors(typed, shares) {
  let rest = shares.map((share, k) => (typed.has(k) ? 0 : share));
  if (!sum(rest)) rest = shares.map((_, k) => (typed.has(k) ? 0 : 1));
  const total = sum([...typed.values()]);
  if (!sum(rest) || total > 1) return shares.map((_, k) => (typed.get(k) ?? 0) / total);
  const scale = (1 - total) / sum(rest);
  return rest.map((share, k) => typed.get(k) ?? share * scale);
}

function posterior(likelihoods, priors) {
  const joint = likelihoods.map((value, k) => value + Math.log(priors[k]));
  const largest = Math.max(...joint);
  const scaled = joint.map((value) => Math.exp(value - largest));
  const total = sum(scaled);
  return scaled.map((value) => value / total);
}

function risksOf(chances, loss, amounts) {
  const risks = new Float64Array(actions);
  amounts.forEach((amount, part) => {
    for (let action = 0; action < actions; action++) {
      let expected = 0;
      for (let k = 0; k < classes; k++) {
        if (loss.parts[k][action] === part) expected += chances[k] * loss.factors[k][action];
      }
      risks[action] += amount * expected;
    }
  });
  return risks;
}

// The kept rows, class by class. A row's `weight` is its part of its class, whose `share` is in `mix`.
function rowsUnder(loss, typed, mix) {
  const priors = typed && study.shares.map((learned) => filledPriors(typed, learned));
  const covered = sum(mix.filter((_, k) => study.kept[k]));
  const rows = [];
  study.kept.forEach((kept, truth) => {
    const weights = Array.from({ length: kept }, (_, i) => weightOf(rows.length + i));
    const [whole, share] = [sum(weights), mix[truth] / covered];
    for (const weight of weights) {
      const [n, fold] = [rows.length, sharesOfRow[rows.length]];
      const ofRow = (values) => values.subarray(n * classes, (n + 1) * classes);
      const likelihoods = ofRow(logLikelihoods);
      const chances = priors ? posterior(likelihoods, priors[fold]) : ofRow(probabilities);
      const amounts = [1, ...study.amounts.map((amount, i) => amount.bands[bandsOfRow[i][n]])];
      const [risks, lot] = [risksOf(chances, loss, amounts), (n * Math.SQRT2) % 1];
      rows.push({ truth, weight: weight / whole, share, fold, likelihoods, chances, amounts, risks, lot });
    }
  });
  return rows;
}

function choose(row, prices) {
  if (study.rule === "risk") return cheapest(row, prices);
  const learned = (value, k) => (study.shares[row.fold][k] ? value : -Infinity);
  const scores = study.rule === "ml" ? row.likelihoods.map(learned) : row.chances;
  return scores.indexOf(Math.max(...scores));
}

// `typed` maps classes to priors, or is null to keep the priors that the command used.
// Gives null if the limits cannot be kept.
function evaluate(loss, typed) {
  const shares = study.tested.map((rows) => rows / sum(study.tested));
  const mix = typed ? filledPriors(typed, shares) : (study.mix ?? shares);
  const rows = rowsUnder(loss, typed, mix);
  const prices = pricesFor(rows);
  if (!prices) return null;
  const size = [Math.max(...study.lines) + 1, Math.max(...study.columns) + 1];
  const found = { mix, prices, cost: 0, error: 0, variance: 0, counts: zeros(...size), costs: zeros(...size) };
  const means = new Float64Array(classes);
  for (const row of rows) {
    const [truth, action] = [row.truth, choose(row, prices)];
    const standsFor = Number((study.tested[truth] * row.weight).toPrecision(15));
    row.cost = loss.factors[truth][action] * row.amounts[loss.parts[truth][action]];
    found.counts[study.lines[truth]][study.columns[action]] += standsFor;
    found.costs[study.lines[truth]][study.columns[action]] += standsFor * row.cost;
    found.cost += row.share * row.weight * row.cost;
    found.error += row.share * row.weight * isError(truth, action);
    means[truth] += row.weight * row.cost;
  }
  for (const { truth, share, weight, cost } of rows) {
    const kept = study.kept[truth];
    const unsampled = (kept / Math.max(kept - 1, 1)) * (1 - kept / study.rows[truth]);
    found.variance += (share * weight * (cost - means[truth])) ** 2 * unsampled;
  }
  return found;
}

// The probability above which class k gets its action, however the other classes divide the rest.
// Its region is convex, so it is enough to try giving all the rest to one of them.
function threshold(loss, prices, k) {
  const amounts = [1, ...study.amounts.map((amount) => amount.mean)];
  const certain = (truth) => ({ amounts, lot: 0, chances: new Float64Array(classes).fill(1, truth, truth + 1) });
  const added = (truth, action) => sum(prices.map((price, n) => price * surcharge(study.goals[n], certain(truth), action)));
  const cost = (truth, action) => loss.factors[truth][action] * amounts[loss.parts[truth][action]] + added(truth, action);
  const own = study.classActions[k];
  let highest = 0;
  for (let action = 0; action < actions; action++) {
    const gain = cost(k, action) - cost(k, own);
    if (gain < 0 || (gain === 0 && action < own)) return 1;
    for (let rival = 0; rival < classes; rival++) {
      const regret = cost(rival, own) - cost(rival, action);
      if (regret > 0) highest = Math.max(highest, regret / (regret + gain));
    }
  }
  return highest;
}
