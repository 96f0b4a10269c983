// `screenFor` on the protocol's page. It walks the tree as DecisionTree does in Python.

const protocol = JSON.parse(document.getElementById("chart").dataset.protocol);
const { groups } = protocol;
const features = new Map(protocol.features.map((feature) => [feature.name, feature]));
const ROUNDING = 1e-9;

// Below, `values` holds the answers by name, with null for one that could not be had, and `bought`
// is a set of groups.
const hasValue = (values, name) => (values.get(name) ?? null) !== null;

// In time order, a group with a price is gone once a later one was bought or waited for.
function isOnOffer(group, bought) {
  const isPassed = [...bought].some((other) => other > group && !groups[other].free);
  return !protocol.time_order || groups[group].free_later || !isPassed;
}

// Whether `wanted` can be read: not before a `question`, not if it is `blocked`, or `tooLate`.
// `bought` gains what that takes.
function prepare(wanted, values, bought) {
  const own = features.get(wanted).group;
  const waiting = new Set(groups[own].chain);
  const named = groups[own].chain.flatMap((group) => groups[group].requires_values);
  const isLacking = (name) => values.get(name) === null;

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
    if (needed.some(isLacking) || members.every(isLacking)) return { blocked: true };
    const open = needed.length || members.some((name) => hasValue(values, name)) ? needed : members;
    const question = open.find((name) => !values.has(name));
    if (question !== undefined) return { question };
  }
  return {};
}

function matches(branch, value) {
  if (value === null || branch.no_value) return value === null && branch.no_value;
  if (branch.categories) return branch.categories.includes(value);
  return value > (branch.above ?? -Infinity) && value <= (branch.at_most ?? Infinity);
}

function costOf(bought) {
  const fees = protocol.shared_costs.filter((shared) => shared.groups.some((g) => bought.includes(g)));
  return [...fees, ...bought.map((group) => groups[group])].reduce((sum, item) => sum + item.price, 0);
}

// Under a guarantee, the answer may depend on which orders brought any value at all.
function ending(step, values, bought) {
  const isAnswered = ({ free, free_later, gap_is_answer, features }) =>
    free || free_later || gap_is_answer || features.some((name) => hasValue(values, name));
  const answered = [...bought].filter((group) => isAnswered(groups[group]));
  const others = [...bought].filter((group) => !answered.includes(group));
  const question = others.flatMap((group) => groups[group].features).find((name) => !values.has(name));
  if (step.exceptions.length && question !== undefined) return { question };
  const applies = ({ held }) => (held === null ? !others.length : costOf(answered) + ROUNDING >= held);
  return { result: (step.exceptions.find(applies) ?? step).answer };
}

// Follows the answers so far, to a `result` or to the next `question`.
function walk(values, bought, path) {
  for (;;) {
    const step = protocol.steps[path.at(-1)];
    if (!step.branches.length) return ending(step, values, bought);
    const { question, blocked, tooLate } = prepare(step.feature, values, bought);
    if (question !== undefined) return { question };
    if (tooLate) return ending(step, values, bought);
    const value = blocked ? null : values.get(step.feature);
    path.push(step.branches.find((branch) => matches(branch, value)).step);
  }
}

function doubtAbout(value, { low, high, range }) {
  const isOutside = typeof value === "number" && range && (value < low || value > high);
  return isOutside ? `Earlier cases had only ${range}.` : "";
}

async function screenFor({ answers }) {
  const values = new Map(answers.map(([name, text]) => [name, readCell(text, features.get(name))]));
  const [bought, path] = [new Set(), [0]];
  const { question, result } = walk(values, bought, path);
  for (const box of document.querySelectorAll("#chart .box")) {
    box.classList.toggle("visited", path.includes(Number(box.dataset.step)));
  }
  const groupOf = (name) => features.get(name).group;
  const used = [...values].filter(([name]) => bought.has(groupOf(name)));
  const spent = costOf([...new Set(used.map(([name]) => groupOf(name)))]);
  const price = Math.max(0, Number((costOf([...bought]) - spent).toFixed(9)));
  return {
    used: used.map(([name, value]) => ({ name, has_value: value !== null, doubt: doubtAbout(value, features.get(name)) })),
    spent,
    result,
    question: question === undefined ? null : { name: question, price, order: groups[groupOf(question)].features },
  };
}
