// Walks the tree as DecisionTree does in Python. A user's text is only ever set as textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const protocol = JSON.parse(byId("interview").dataset.protocol);
const features = new Map(protocol.features.map((feature) => [feature.name, feature]));
// By feature name, in the order given. A value of null could not be had.
const answers = new Map();

const hasValue = (name) => (answers.get(name)?.value ?? null) !== null;

// In time order, a group with a price is gone once a later one was bought or waited for.
function isOnOffer(group, bought) {
  const { groups } = protocol;
  const isPassed = [...bought].some((other) => other > group && !groups[other].free);
  return !protocol.time_order || groups[group].free_later || !isPassed;
}

// What comes before `wanted` can be read: a `question`, nothing, or an end if it is `tooLate`.
// `bought` gains what that takes.
function prepare(wanted, bought) {
  const { groups } = protocol;
  const own = features.get(wanted).group;
  const waiting = new Set(groups[own].chain);
  const named = groups[own].chain.flatMap((group) => groups[group].requires_values);

  while (waiting.size) {
    const ready = [...waiting].filter((g) => !groups[g].requires.some((other) => waiting.has(other)));
    // What is in hand comes first, since a gap there spares all the rest.
    const group = ready.find((g) => groups[g].free || bought.has(g)) ?? ready.find((g) => isOnOffer(g, bought));
    if (group === undefined) return { tooLate: true };
    waiting.delete(group);
    bought.add(group);
    // A prerequisite needs each of its features that is named, or else any one.
    const members = groups[group].features;
    const needed = group === own ? [wanted] : members.filter((name) => named.includes(name));
    const open = needed.length || members.some(hasValue) ? needed : members;
    const isLacking = (name) => answers.has(name) && !hasValue(name);
    if (needed.some(isLacking) || members.every(isLacking)) return {};
    const question = open.find((name) => !answers.has(name));
    if (question !== undefined) return { question: features.get(question) };
  }
  return {};
}

function matches(branch, value) {
  if (value === null || branch.no_value) return value === null && branch.no_value;
  if (branch.categories) return branch.categories.includes(value);
  return value > (branch.above ?? -Infinity) && value <= (branch.at_most ?? Infinity);
}

// Follows the answers so far, to an end or to the next question.
function walk() {
  const bought = new Set();
  const path = [0];
  for (;;) {
    const step = protocol.steps[path.at(-1)];
    if (!step.branches.length) return { path, bought, question: null };
    const { question = null, tooLate } = prepare(step.feature, bought);
    if (question || tooLate) return { path, bought, question };
    const value = answers.get(step.feature)?.value ?? null;
    path.push(step.branches.find((branch) => matches(branch, value)).step);
  }
}

function costOf(bought) {
  const fees = protocol.shared_costs.filter((shared) => shared.groups.some((g) => bought.has(g)));
  const paid = [...fees, ...[...bought].map((group) => protocol.groups[group])];
  return paid.reduce((sum, item) => sum + item.price, 0);
}

const rounded = (amount) => String(Number(amount.toPrecision(10)));

function listItem([name, { text, doubt }]) {
  const item = document.createElement("li");
  item.textContent = `${name}: ${text}${doubt}`;
  item.classList.toggle("doubt", doubt !== "");
  return item;
}

function showQuestion(question, price) {
  const field = byId(question.categories ? "category" : "number");
  for (const other of [byId("category"), byId("number")]) other.hidden = other !== field;
  const options = (question.categories ?? []).map((name) => new Option(name));
  byId("category").replaceChildren(new Option("Choose one"), ...options);
  byId("number").value = "";
  byId("name").textContent = question.label || question.name;
  byId("name").htmlFor = field.id;
  const range = question.range ? ` Training values: ${question.range}.` : "";
  byId("hint").textContent = `${price ? `Price ${rounded(price)}.` : "No charge."}${range}`;
  return field;
}

// Returns the element that should have the focus.
function show() {
  const { path, bought, question } = walk();
  for (const box of document.querySelectorAll("#chart .box")) box.classList.remove("visited");
  for (const number of path) byId(`step-${number}`).classList.add("visited");
  const paid = new Set([...answers.keys()].map((name) => features.get(name).group));
  byId("answers").replaceChildren(...[...answers].map(listItem));
  byId("spent").textContent = rounded(costOf(paid));
  byId("mistake").textContent = "";
  byId("back").disabled = byId("restart").disabled = !answers.size;
  byId("question").hidden = !question;
  byId("result").hidden = Boolean(question);
  if (question) return showQuestion(question, costOf(bought) - costOf(paid));
  byId("result").textContent = `Prediction: ${protocol.steps[path.at(-1)].answer}`;
  return byId("result");
}

// Throws the sentence to show, if the text is not plainly one number.
function readNumber(typed, question) {
  if (question.is_date) return readDate(typed);
  const hasUnit = question.unit && typed.toLowerCase().endsWith(question.unit.toLowerCase());
  const text = (hasUnit ? typed.slice(0, -question.unit.length) : typed).trim();
  const thousands = question.decimal === "," ? "." : ",";
  const mayHaveThousands = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/.test(text) && text.includes(thousands);
  if (mayHaveThousands) throw new RangeError("That could be two numbers. Leave out any thousands separator.");
  const number = Number(text.replace(",", "."));
  const isPlain = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text);
  if (!isPlain || !Number.isFinite(number)) throw new RangeError("Type a number, or choose No value.");
  if (question.missing_codes.includes(number)) return null;
  const value = question.unit === "%" ? number / 100 : number;
  if (question.choices?.includes(value) === false) throw new RangeError(`Type one of ${question.choices.join(", ")}.`);
  return value;
}

// In days, as a spreadsheet counts them.
function readDate(typed) {
  const time = Date.parse(typed);
  const isDate = /^\d{4}-\d\d-\d\d$/.test(typed) && new Date(time).toJSON()?.startsWith(typed);
  if (!isDate) throw new RangeError("Type a date such as 2024-01-31, or choose No value.");
  return (time - Date.UTC(1899, 11, 30)) / 86400000;
}

function record(question, value, text) {
  const isOutside = typeof value === "number" && (value < question.low || value > question.high);
  const doubt = isOutside ? ` (outside the training values, ${question.range})` : "";
  answers.set(question.name, { value, text: value === null ? "no value" : text, doubt });
  show().focus();
}

byId("question").addEventListener("submit", (event) => {
  event.preventDefault();
  const { question } = walk();
  if (question.categories) {
    const category = question.categories[byId("category").selectedIndex - 1];
    if (category === undefined) byId("mistake").textContent = "Choose one, or choose No value.";
    else record(question, category, category);
    return;
  }
  const typed = byId("number").value.trim();
  try {
    record(question, readNumber(typed, question), typed);
  } catch (error) {
    byId("mistake").textContent = error.message;
  }
});
byId("skip").addEventListener("click", () => record(walk().question, null));
byId("back").addEventListener("click", () => {
  answers.delete([...answers.keys()].at(-1));
  show().focus();
});
byId("restart").addEventListener("click", () => {
  answers.clear();
  show().focus();
});

byId("interview").hidden = false;
show();
