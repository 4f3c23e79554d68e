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

// A tie goes to the earlier action, also where rounding has tipped it.
function choose(likelihoods, chances, shares, loss, amounts) {
  if (study.rule === "risk") {
    const handicapped = (risk, action) => risk + Math.abs(risk) * (ROUNDING * (action + 1));
    const risks = risksOf(chances, loss, amounts).map(handicapped);
    return risks.indexOf(Math.min(...risks));
  }
  const learned = (value, k) => (shares[k] ? value : -Infinity);
  const scores = study.rule === "ml" ? likelihoods.map(learned) : chances;
  return scores.indexOf(Math.max(...scores));
}

// `typed` maps classes to priors, or is null to keep the priors that the command used.
function evaluate(loss, typed) {
  const shares = study.tested.map((rows) => rows / sum(study.tested));
  const mix = typed ? filledPriors(typed, shares) : (study.mix ?? shares);
  const priors = typed && study.shares.map((learned) => filledPriors(typed, learned));
  const covered = sum(mix.filter((_, k) => study.kept[k]));
  const size = [Math.max(...study.lines) + 1, Math.max(...study.columns) + 1];
  const found = { mix, cost: 0, error: 0, variance: 0, counts: zeros(...size), costs: zeros(...size) };
  let row = 0;
  study.kept.forEach((kept, truth) => {
    if (!kept) return;
    const weights = Array.from({ length: kept }, (_, i) => weightOf(row + i));
    const [whole, costs] = [sum(weights), []];
    let total = 0, errors = 0;
    for (const weight of weights) {
      const standsFor = (study.tested[truth] * weight) / whole;
      const ofRow = (values) => values.subarray(row * classes, (row + 1) * classes);
      const fold = sharesOfRow[row];
      const likelihoods = ofRow(logLikelihoods);
      const chances = priors ? posterior(likelihoods, priors[fold]) : ofRow(probabilities);
      const amounts = [1, ...study.amounts.map((amount, i) => amount.bands[bandsOfRow[i][row]])];
      const action = choose(likelihoods, chances, study.shares[fold], loss, amounts);
      const cost = loss.factors[truth][action] * amounts[loss.parts[truth][action]];
      found.counts[study.lines[truth]][study.columns[action]] += standsFor;
      found.costs[study.lines[truth]][study.columns[action]] += standsFor * cost;
      costs.push(cost);
      total += weight * cost;
      errors += weight * (action !== truth && action < classes);
      row++;
    }
    const share = mix[truth] / covered;
    const squares = sum(costs.map((cost, i) => ((weights[i] / whole) * (cost - total / whole)) ** 2));
    found.cost += (share * total) / whole;
    found.error += (share * errors) / whole;
    found.variance += ((share * share * squares * kept) / Math.max(kept - 1, 1)) * (1 - kept / study.rows[truth]);
  });
  return found;
}

// The probability above which class k is decided, however the other classes divide the rest.
// Its region is convex, so it is enough to try giving all the rest to one of them.
function threshold(loss, k) {
  const amounts = [1, ...study.amounts.map((amount) => amount.mean)];
  const cost = (truth, action) => loss.factors[truth][action] * amounts[loss.parts[truth][action]];
  let highest = 0;
  for (let action = 0; action < actions; action++) {
    const gain = cost(k, action) - cost(k, k);
    if (gain < 0 || (gain === 0 && action < k)) return 1;
    for (let rival = 0; rival < classes; rival++) {
      const regret = cost(rival, k) - cost(rival, action);
      if (regret > 0) highest = Math.max(highest, regret / (regret + gain));
    }
  }
  return highest;
}
