// The interview of both pages. It decides nothing: the script before it defines `screenFor`, which
// takes the case and gives what to show, or throws the sentence that says what is wrong.
//
// case:   { answers: [[name, text or null]], id, submitted }
// screen: { used: [{ name, has_value, doubt }], spent, and one of
//           question: { name, price, order: [names] }; result: text; awaits_submit: true }
//
// A user's text is only ever set as textContent.

const byId = (id) => document.getElementById(id);
const form = JSON.parse(byId("interview").dataset.form);
const questions = new Map(form.questions.map((question) => [question.name, question]));
const MAX_BUTTONS = 12;
const DOUBLE_TAP_MS = 500;

function newCase() {
  const digits = [...crypto.getRandomValues(new Uint8Array(8))].map((n) => n.toString(16).padStart(2, "0"));
  return { answers: [], id: `c${digits.join("")}`, submitted: false };
}

let current = newCase();
let shown = { used: [], spent: 0 };
let corrected = null; // the name of the earlier answer that is open for correction
const textOf = (name) => new Map(current.answers).get(name);
const askedNow = () => corrected ?? shown.question?.name;

function money(amount) {
  const number = String(Number(amount.toPrecision(12)));
  return form.currency + number + (form.currency && /\.\d$/.test(number) ? "0" : "");
}

function element(tag, textContent, properties) {
  return Object.assign(document.createElement(tag), { textContent }, properties);
}

// A second tap must not land on the next screen. So the buttons rest while one is fetched, and for a
// moment after it, unless the person goes on by keyboard.

let isBusy = false;
let isResting = false;
let restTimer;

function rest(on) {
  isResting = on;
  byId("interview").ariaBusy = String(isBusy);
  clearTimeout(restTimer);
  for (const button of document.querySelectorAll("#interview button")) button.ariaDisabled = String(on);
  if (on && !isBusy) restTimer = setTimeout(() => rest(false), DOUBLE_TAP_MS);
}

const guarded = (action) => (event) => {
  event.preventDefault();
  if (!isResting) action(event);
};
const button = (text, action) => element("button", text, { type: "button", onclick: guarded(action) });
const wake = (event) => isBusy || ["Enter", " "].includes(event.key) || rest(false);
document.addEventListener("keydown", wake);
document.addEventListener("input", wake);

// Showing

function priceHint({ price, order }) {
  if (!price) return "No further charge.";
  const labels = order.map((name) => questions.get(name).label);
  return `Price ${money(price)}${order.length > 1 ? `, for all of: ${labels.join(", ")}` : ""}.`;
}

// Returns the element that should have the focus.
function showQuestion(question, text, price) {
  const { choices } = question;
  const field = byId(!choices.length ? "number" : choices.length > MAX_BUTTONS ? "list" : "choices");
  const isTyped = field.id === "number";
  byId("typed").hidden = !isTyped;
  byId("stage").classList.toggle("takes-text", isTyped);
  for (const id of ["list", "choices"]) byId(id).hidden = id !== field.id;
  byId("name").textContent = question.label;
  byId("name").htmlFor = field.id;
  const about = isTyped ? question.range && `Earlier cases had ${question.range}.` : question.unit && `In ${question.unit}.`;
  byId("hint").textContent = [form.shows_prices && price, about].filter(Boolean).join(" ");

  if (isTyped) {
    Object.assign(field, { type: question.is_date ? "date" : "text", inputMode: "decimal", value: text ?? "" });
    byId("unit").textContent = question.unit;
    byId("signs").hidden = question.is_date;
  } else if (field.id === "list") {
    field.replaceChildren(new Option("Choose one"), ...choices.map((choice) => new Option(choice)));
    field.selectedIndex = choices.indexOf(text) + 1;
  } else {
    field.replaceChildren(...choices.map((choice) => button(choice, () => answer(choice))));
    choices.forEach((choice, place) => (field.children[place].ariaPressed = String(choice === text)));
    return byId("name"); // and not a choice, which a second Enter would pick
  }
  return field;
}

function showResult() {
  const lacking = shown.used.filter((used) => !used.has_value).map(({ name }) => questions.get(name).label);
  const isUnfounded = Boolean(shown.result) && lacking.length === shown.used.length;
  const caveat = lacking.length ? `There is no value for: ${lacking.join(", ")}.` : "";
  byId("result").classList.toggle("unfounded", isUnfounded);
  const prediction = shown.result ? `Prediction: ${shown.result}` : "";
  byId("verdict").textContent = shown.awaits_submit ? "Check your answers below, and submit them." : prediction;
  byId("caveat").textContent = isUnfounded ? form.nothing_measured : caveat;
  byId("stage").classList.remove("takes-text");
  return byId("result");
}

function listItem({ name, has_value, doubt }) {
  const { label, unit } = questions.get(name);
  const text = textOf(name);
  const words = element("span", `${label}${/[?.:]$/.test(label) ? "" : ":"} `);
  words.append(element("strong", has_value ? `${text} ${/^[^\p{L}%]*$/u.test(text) ? unit : ""}`.trim() : "no value"));
  if (doubt) words.append(element("small", doubt, { className: "doubt" }));
  const change = button("Change", () => correct(name));
  Object.assign(change, { ariaLabel: `Change ${label}`, hidden: current.submitted });
  const item = element("li");
  item.append(words, change);
  return item;
}

// The answer that Back leads to.
function earlier() {
  const names = shown.used.map(({ name }) => name);
  return current.submitted ? undefined : names[(corrected === null ? names.length : names.indexOf(corrected)) - 1];
}

function show() {
  const name = askedNow();
  const isAsking = name !== undefined;
  byId("question").hidden = !isAsking;
  byId("result").hidden = isAsking;
  byId("mistake").textContent = "";
  byId("next").textContent = !isAsking && shown.awaits_submit ? "Submit" : "Next";
  byId("next").disabled = !isAsking && !shown.awaits_submit;
  byId("skip").disabled = !isAsking;
  byId("back").disabled = earlier() === undefined;
  byId("restart").disabled = !current.answers.length && !current.submitted;
  byId("spend").hidden = !form.shows_prices;
  byId("spent").textContent = money(shown.spent);
  byId("answers").replaceChildren(...shown.used.map(listItem));
  if (!isAsking) return showResult();
  return showQuestion(questions.get(name), textOf(name), corrected === null && priceHint(shown.question));
}

// The stage is as high as the highest question, with a line to spare, so that no button moves.
function fitStage() {
  const stage = byId("stage");
  stage.style.minHeight = "";
  byId("question").hidden = false;
  byId("result").hidden = true;
  const heights = form.questions.map((question) => {
    showQuestion(question, null, priceHint({ price: 1000.01, order: question.group }));
    return stage.offsetHeight;
  });
  stage.style.minHeight = `max(10rem, ${Math.max(...heights)}px + ${form.shows_prices ? 1.5 : 0}rem)`;
}

// Acting

// Returns whether the changed case was accepted. If not, nothing changes.
async function goTo(changed) {
  isBusy = true;
  rest(true);
  try {
    shown = await screenFor(changed);
  } catch (error) {
    byId("mistake").textContent = error.message;
    return false;
  } finally {
    isBusy = false;
    rest(false);
  }
  [current, corrected] = [changed, null];
  history.replaceState(current, ""); // this tab keeps it through a reload
  show().focus();
  rest(true);
  return true;
}

// Later answers stay, and are used again if the questions come back to them.
const answer = (text) => goTo({ ...current, answers: [...new Map(current.answers).set(askedNow(), text)] });

function correct(name) {
  corrected = name;
  show().focus();
  rest(true);
}

function next() {
  if (askedNow() === undefined) return shown.awaits_submit && goTo({ ...current, submitted: true });
  const { name, choices, is_date } = questions.get(askedNow());
  const chosen = choices.length > MAX_BUTTONS ? choices[byId("list").selectedIndex - 1] : textOf(name);
  const text = choices.length ? chosen : byId("number").value.trim();
  if (text || textOf(name) === null) return answer(text || null);
  const wanted = choices.length ? "Choose an answer" : is_date ? "Enter a date" : "Type a number";
  byId("mistake").textContent = `${wanted}, or press No value.`;
}

function putSign({ target }) {
  const field = byId("number");
  const [, bound, minus, digits] = field.value.match(/^([<>]?)(-?)(.*)$/);
  field.value = target.value === "-" ? `${bound}-${digits}` : `${target.value}${minus}${digits}`;
  field.focus();
}

async function start() {
  byId("interview").onsubmit = guarded(next);
  byId("skip").onclick = guarded(() => answer(null));
  byId("back").onclick = guarded(() => correct(earlier()));
  byId("restart").onclick = guarded(() => goTo(newCase()));
  for (const sign of byId("signs").children) sign.onclick = guarded(putSign);
  // A link within the page starts a new entry in the history, which needs the case too.
  addEventListener("hashchange", () => history.replaceState(current, ""));
  byId("interview").hidden = false;
  fitStage();
  const kept = history.state;
  if (kept?.answers.every(([name]) => questions.has(name))) current = kept;
  show();
  if (await goTo(current)) rest(false);
}

start();
