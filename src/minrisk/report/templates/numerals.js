// A typed number, read as the command line reads it: by the patterns of numerals.py.

// What a numeral may mean: first with a decimal point, then with a decimal comma.
function readings(typed) {
  const { lookalikes, groupings, ...patterns } = study.grammar;
  const text = [...typed.trim()].map((c) => lookalikes[c] ?? c).join("");
  if (!text.match(patterns.number)) return [];
  const [digits] = text.match(patterns.digits);
  const power = Number(text.match(patterns.exponent)?.[0].slice(1) ?? 0) - 2 * text.includes("%");
  const sign = text.match(patterns.negative) ? -1 : 1;
  const size = (mark) => digits.replace(new RegExp(`[^0-9${mark}]`, "g"), "").replace(",", ".");
  const marks = [".", ","].filter((mark) => digits.match(groupings[mark]));
  return [...new Set(marks.map((mark) => sign * Number(`${size(mark)}e${power}`)))];
}

// The part of a numeral, such as 1,250, that can be read in two ways.
const ambiguous = (text) => text.split("/").find((p) => p.includes(",") && readings(p).length > 1);

// NaN for anything but one finite number, which may be a fraction.
function number(text) {
  const parts = text.replace(/(\p{Nd})_(?=\p{Nd})/gu, "$1").split("/");
  const [top, bottom = 1] = parts.map((part) => readings(part)[0] ?? NaN);
  return parts.length < 3 && !ambiguous(text) && isFinite(top / bottom) ? top / bottom : NaN;
}
