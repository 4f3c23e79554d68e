// The controls: read the costs and priors, and show what follows from them.

const byId = (id) => document.getElementById(id);
const form = document.querySelector("#what-if form");
const priorInputs = [...byId("priors").querySelectorAll("input")];
const asGiven = { outcome: byId("outcome").cloneNode(true), hints: priorInputs.map((i) => i.placeholder) };
const entries = (within) => [...within.querySelectorAll("[type=text]")];
const STEPS_A_TENFOLD = 10;

// Rounds the exact value, and a half to even, as the command line does.
function writer(options) {
  const format = new Intl.NumberFormat("en", { roundingMode: "halfEven", ...options });
  return (value) => format.format(value.toPrecision(40)).replace("-", "−");
}
const whole = writer({ maximumFractionDigits: 0 });
const threeDigits = writer({ maximumSignificantDigits: 3 });
const onePlace = writer({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
const figure = (value) => (Math.abs(value) >= 999.5 ? whole : threeDigits)(value);
const isChanged = (input) => input.value !== input.defaultValue;

function put(element, value, text) {
  element.value = value;
  element.textContent = text;
}

function readLoss() {
  const loss = givenLoss();
  for (const field of byId("costs").children) {
    const lines = field.dataset.true ? [loss.factors[field.dataset.true]] : loss.factors;
    for (const line of lines) line[field.dataset.action] = number(field.querySelector("input").value);
  }
  return loss;
}

// A prior is in percent, unless it says what it is: 1/4 or 25%.
const isShare = (input) => /[/%％]/.test(input.value);

function priorOf(input) {
  // Rounding makes 7% the same double as 0.07, which dividing does not.
  return isShare(input) ? number(input.value) : Number((number(input.value) / 100).toPrecision(15));
}

function readPriors() {
  const given = priorInputs.filter((input) => input.value.trim());
  return new Map(given.map((input) => [Number(input.dataset.class), priorOf(input)]));
}

function checkEntry(input) {
  const [part, isCost] = [ambiguous(input.value)?.trim(), input.closest("#costs")];
  if (part) return `${part} can be read in two ways. Write ${part.replace(",", "")} or ${part.replace(",", ".")}.`;
  if (isCost) return isNaN(number(input.value)) ? "Give every cost as a number." : "";
  const fits = !input.value.trim() || (priorOf(input) >= 0 && priorOf(input) <= 1);
  return fits ? "" : "A prior must be from 0 to 100%.";
}

function problemWith(typed) {
  for (const input of entries(form)) input.setCustomValidity(checkEntry(input));
  const invalid = entries(form).find((input) => !input.validity.valid);
  if (invalid) return checkEntry(invalid);
  const total = sum([...typed.values()]);
  if (total > 1 + 1e-6 || (typed.size === classes && total < 1 - 1e-6)) {
    return `The priors add up to ${threeDigits(100 * total)}%. Change one, or leave one empty.`;
  }
  const untested = filledPriors(typed, study.tested).some((prior, k) => prior && !study.tested[k]);
  return untested ? "A class with no tested rows cannot have a prior." : "";
}

function basisOf(found) {
  const [tested, kept] = [sum(study.rows), sum(study.kept)];
  const banded = [study.amounts.length && "amounts", study.weights && "weights"].filter(Boolean);
  const priced = study.goals.length && (!study.rationed || priorInputs.some(isChanged));
  const sentences = study.goals.length ? ["The limits are kept."] : [];
  if (priced) sentences.push("The page prices them on these rows, so the command’s figures will differ a little.");
  else if (kept === tested && !banded.length) sentences.push(`Exact, on all ${whole(tested)} rows.`);
  if (kept < tested) {
    const margin = figure(1.96 * Math.sqrt(found.variance));
    const thin = study.rows.some((rows, k) => study.kept[k] < Math.min(rows, 2));
    sentences.push(
      `Estimated from a seeded sample of ${whole(kept)} of the ${whole(tested)} rows.`,
      thin
        ? "That is too few for so many classes: run the command for figures to rely on."
        : `Its sampling error is ±${margin} a row, at 95%.`,
    );
  }
  if (banded.length) {
    sentences.push(`Approximate, since rows carry the mean of similar ${banded.join(" and ")} in place of their own.`);
    const given = evaluate(givenLoss(), null);
    if (given) sentences.push(`At the costs as given, this estimate is off by ${figure(Math.abs(given.cost - study.cost))} a row.`);
  }
  return sentences.join(" ");
}

function showFigures(found) {
  const total = found.cost * sum(study.tested);
  put(byId("cost"), found.cost, figure(found.cost));
  put(byId("total"), total, figure(total));
  put(byId("error"), found.error, `${onePlace(100 * found.error)}%`);
  byId("basis").textContent = basisOf(found);
  priorInputs.forEach((i) => (i.placeholder = threeDigits(100 * found.mix[i.dataset.class])));
  const dearest = Math.max(0, ...found.costs.map((line) => Math.max(...line))) || 1;
  [...byId("matrix").tBodies[0].rows].forEach((line, i) => {
    line.querySelectorAll("td").forEach((cell, j) => {
      const [rows, cost] = [found.counts[i][j], found.costs[i][j]];
      put(cell.firstChild, rows, (study.weights ? figure : whole)(rows));
      put(cell.lastChild, cost, cost ? figure(cost) : "");
      cell.classList.toggle("none", !rows);
      cell.style.setProperty("--heat", Math.max(cost, 0) / dearest);
    });
  });
}

function showThresholds(loss, prices) {
  for (const line of document.querySelectorAll("#thresholds li")) {
    const cutoff = threshold(loss, prices, Number(line.dataset.class));
    const digits = 3 - Math.floor(Math.log10(Math.min(10 * (1 - cutoff), 1) || 1));
    const percent = Number((100 * cutoff).toPrecision(digits));
    put(line.querySelector("data"), cutoff, cutoff < 1 ? `${percent}%` : "none");
    line.style.setProperty("--cutoff", `${100 * cutoff}%`);
  }
}

function update() {
  const [typed, changed] = [readPriors(), entries(form).some(isChanged)];
  for (const input of priorInputs) input.nextSibling.style.visibility = isShare(input) ? "hidden" : "";
  let problem = problemWith(typed);
  const found = changed && !problem && evaluate(readLoss(), priorInputs.some(isChanged) ? typed : null);
  if (found === null) problem = "The limits cannot all be kept at these costs.";
  byId("problem").textContent = problem;
  byId("outcome").classList.toggle("stale", Boolean(problem));
  byId("echo").hidden = !changed;
  byId("echo").firstChild.textContent = found ? `Cost per row ${figure(found.cost)}, was ${figure(study.cost)}` : "";
  if (found) {
    showFigures(found);
    showThresholds(readLoss(), found.prices);
  } else if (!changed) {
    // The command's own figures are exact even where those of this page would not be.
    byId("outcome").replaceWith(asGiven.outcome.cloneNode(true));
    priorInputs.forEach((input, i) => (input.placeholder = asGiven.hints[i]));
  }
}

// A slider scales its cost by up to a hundredfold either way, and follows a cost that is typed.
function keepInStep(moved) {
  const [entry, slider] = moved.closest("li").querySelectorAll("input");
  const given = Number(entry.defaultValue);
  if (moved === entry) {
    slider.value = STEPS_A_TENFOLD * Math.log10(Math.abs(number(entry.value) / given) || 1e-9);
  } else {
    const scaled = given * 10 ** (slider.valueAsNumber / STEPS_A_TENFOLD);
    entry.value = slider.valueAsNumber ? Number(scaled.toPrecision(2)) : entry.defaultValue;
  }
  slider.ariaValueText = entry.value;
}

// The arrow keys count up and down, as in a field for numbers, which would drop a comma.
function step(event) {
  const [input, by] = [event.target, { ArrowUp: 1, ArrowDown: -1 }[event.key]];
  const value = by && input.type === "text" ? number(input.value || input.placeholder) : NaN;
  if (isNaN(value) || isShare(input)) return;
  event.preventDefault();
  input.value = Number((value + by).toPrecision(15));
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// Nothing moves under the pointer, so the second click of a double one finds the same button.
function addCost(click) {
  const [truth, action] = [byId("true"), byId("action")];
  const [k, j] = [truth.selectedIndex, action.selectedIndex];
  let field = byId("costs").querySelector(`[data-true="${k}"][data-action="${j}"]`);
  if (!field) {
    field = byId("cost-field").content.firstElementChild.cloneNode(true);
    Object.assign(field.dataset, { true: k, action: j, added: "" });
    field.querySelectorAll("bdi").forEach((name, i) => (name.textContent = [action, truth][i].value));
    const [given, now] = [givenLoss(), readLoss()];
    const [entry, slider] = field.querySelectorAll("input");
    const amount = study.amounts[given.parts[k][j] - 1];
    entry.defaultValue = given.factors[k][j];
    entry.value = now.factors[k][j];
    slider.hidden = !given.factors[k][j];
    field.querySelector(".unit").textContent = amount ? `× ${/[+-]/.test(amount.name) ? `(${amount.name})` : amount.name}` : "";
    byId("costs").append(field);
  }
  field.querySelector("input").focus({ preventScroll: click.detail > 0 });
}

form.addEventListener("input", ({ target }) => {
  if (target.closest("#costs")) keepInStep(target);
  update();
  const invalid = entries(form).find((input) => !input.validity.valid);
  const field = (invalid ?? target).closest("li");
  field?.append(byId("feedback")); // where a phone shows it
  if (target.type === "text" && field.contains(target)) field.scrollIntoView({ block: "nearest" });
});
form.addEventListener("reset", () => {
  form.append(byId("feedback"));
  form.querySelectorAll("[data-added]").forEach((field) => field.remove());
  for (const input of form.querySelectorAll("input")) {
    input.value = input.defaultValue; // the browser does this too, but only after the event
    input.ariaValueText = null;
  }
  update();
});
form.addEventListener("keydown", step);
form.addEventListener("submit", (event) => event.preventDefault());
byId("undo").addEventListener("click", () => form.reset());
byId("add").addEventListener("click", addCost);
update();
