// Reads a typed answer as _tables/reading.py reads a cell, for the page that has no Python behind it.
// tests/test_pages.py holds the two together.
"use strict";

const CURRENCY = /^[a-z]{0,3}\$|[$€£¥₹]|\b(usd|eur|gbp|cad|chf)\b/g;
const CURRENCY_SIGNS = { usd: "$", cad: "$", eur: "€", gbp: "£" };
const UNIT = /(?<=[\d)])\s*(?!e[+-]?\d)(%|(?:[\p{L}\p{No}°]|\/(?!\d))[\p{L}\p{N}_\/^°.]*(?: \p{L}+)?)$/u;
const WITH_POINT = /^[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)(e[+-]?\d+)?$/;
const WITH_COMMA = /^[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?|,\d+)(e[+-]?\d+)?$/;
const TRUTH = new Map([["true", 1], ["yes", 1], ["false", 0], ["no", 0]]);

const folded = (text) => text.trim().toUpperCase().toLowerCase();

function splitOffUnit(text) {
  const [currency] = text.match(CURRENCY) ?? [];
  if (currency) return [text.replace(CURRENCY, "").trim(), currency.endsWith("$") ? "$" : CURRENCY_SIGNS[currency] ?? currency];
  const unit = text.match(UNIT);
  return unit ? [text.slice(0, unit.index), unit[1]] : [text, ""];
}

// A text such as 1,234 has two values. One that a decimal mark rules out is NaN.
function parseNumber(typed) {
  const [, bound, rest] = folded(typed).replaceAll("−", "-").match(/^((?:[<>≤≥]=?)?)\s*(.*)$/s);
  const [bare, unit] = splitOffUnit(rest.replace(/(?<=\d)[\s'’](?=\d{3}(?![\p{L}\p{N}_]))/gu, ""));
  const text = bare.replace(/^\((.*)\)$/, "-$1");
  const point = WITH_POINT.test(text) ? Number(text.replaceAll(",", "")) : NaN;
  const comma = WITH_COMMA.test(text) ? Number(text.replaceAll(".", "").replace(",", ".")) : NaN;
  const isHalved = /^[<≤]/.test(bound) && (point > 0 || comma > 0);
  const divisor = (unit === "%" ? 100 : 1) * (isHalved ? 2 : 1);
  const side = (bound === ">") - (bound === "<" && !isHalved);
  return { point: point / divisor, comma: comma / divisor, unit, bound, side };
}

const either = (first, second) => (Number.isNaN(first) ? second : first);

// What the text plainly means in place of `value`, if that is absurd: 5.800 with the other mark, or 30 as 30%.
function meant(value, { point, comma, unit }, { low, high, is_literal, unit: own }) {
  if (is_literal || low === null || high === null || (low <= value && value <= high)) return value;
  let other = unit === "%" ? 100 * value : value === point ? comma : point;
  if (own === "%") other = unit === "%" ? value : value / 100;
  const isAbsurd = Math.abs(value) > 10 * Math.max(-low, high) || (value > 0 && value < low / 10);
  const margin = (high - low) / 2;
  const floor = Math.max(low - margin, low > 0 && high < 10 * low ? low / 10 : -Infinity);
  const isFar = low !== high && (value < floor || value > high + margin);
  const isPercentage = isFar && value > 1 && other === value / 100;
  return (isAbsurd && low <= other && other <= high) || isPercentage ? other : value;
}

// The value, or null for a word or code that means "not measured". Throws the sentence to show.
function readCell(typed, feature) {
  if (typed === null) return null;
  if (feature.categories) return feature.categories.includes(typed) ? typed : null;
  // The field gives ISO dates. A spreadsheet counts days from this one.
  if (feature.is_date) return (Date.parse(typed) - Date.UTC(1899, 11, 30)) / 86400000;

  const number = parseNumber(typed);
  const { point, comma, unit, bound, side } = number;
  const isNumber = !Number.isNaN(either(point, comma));
  const word = folded(typed.normalize("NFKC")).replace(/\s+/g, " ");
  if (isNumber && !bound ? feature.missing_codes.includes(either(point, comma)) : feature.missing_words.includes(word)) return null;
  if (feature.low === 0 && feature.high === 1 && TRUTH.has(word)) return TRUTH.get(word);
  if (!isNumber) throw new RangeError("That is not a number. Check it, and type it again.");
  if (!Object.hasOwn(feature.unit_factors, unit)) {
    throw new RangeError(feature.unit ? `Give it in ${feature.unit}.` : "The model does not know this column's unit. Check it, and type the number alone.");
  }
  const isAmbiguous = point < comma || point > comma;
  if (isAmbiguous && (feature.decimal === "mixed" || (feature.decimal === null && typed.includes(",")))) {
    throw new RangeError("That could be two numbers. Use a decimal point, and no thousands separator.");
  }
  const written = feature.decimal === "," ? either(comma, point) : either(point, comma);
  const value = written * feature.unit_factors[unit] + feature.step * side;
  if (!Number.isFinite(value)) throw new RangeError("That number is too large.");
  if (feature.choices?.includes(value) === false) throw new RangeError(`Give one of ${feature.choices.join(", ")}.`);
  return meant(value, number, feature);
}
