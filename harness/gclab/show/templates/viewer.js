// Plays slides that were drawn from the C code's events. It knows nothing of collectors.
"use strict";

const byId = (id) => document.getElementById(id);
const deck = JSON.parse(byId("deck").textContent);
const choices = [...byId("choices").querySelectorAll("input")];
const lines = [...byId("listing").children];
const last = deck.moments.length - 1;
const GAP = 24, MOST_COLUMNS = 3;

let now = 0;
let timer = null;
let asked = null; // the question that stands before the next step
const score = { right: 0, asked: 0 };

const isOn = (button) => button.getAttribute("aria-pressed") === "true";
const setOn = (button, on) => button.setAttribute("aria-pressed", on);
const visible = () => deck.panels.map((_, index) => index).filter((index) => choices[index].checked);
const lineAt = (moment) => deck.moments[moment][0];
const slideAt = (moment, panel) => deck.panels[panel].slides[deck.moments[moment][1][panel]];
const changes = (moment, panel) => slideAt(moment, panel) !== slideAt(now, panel);

// ---- Drawing ----

function drawing(panel) {
  const places = deck.panels[panel][visible().length === 1 ? "wide" : "tall"];
  const markup = Object.entries(slideAt(now, panel).parts).map(([name, shapes]) =>
    `<g transform="${places.transforms[name]}">${shapes.map((shape) => deck.shapes[shape]).join("")}</g>`);
  return { width: places.width, height: places.height, markup: markup.join("") };
}

const asSvg = ({ width, height, markup }) =>
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="${deck.font}">` +
  `<rect width="${width}" height="${height}" fill="#fff"/>${markup}</svg>`;

function render() {
  const panels = visible(), line = lineAt(now), stage = byId("stage");
  stage.style.gridTemplateColumns = `repeat(${Math.min(panels.length, MOST_COLUMNS)}, minmax(0, 1fr))`;
  stage.classList.toggle("many", panels.length > MOST_COLUMNS);
  stage.innerHTML = panels.map((panel) => asSvg(drawing(panel))).join("");
  lines.forEach((item, index) => {
    item.className = index + 1 === line ? "now" : index + 1 > line ? "later" : "";
  });
  lines[line - 1]?.scrollIntoView({ block: "nearest" });
  byId("statement").textContent = line ? `${line}: ${lines[line - 1].textContent}` : "";
  byId("spoken").textContent = panels.map((panel) => slideAt(now, panel).sentence).join(" ").replaceAll("`", "");
  byId("counter").textContent = `${now} / ${last}`;
  byId("scrub").value = now;
  setOn(byId("code"), !byId("listing").hidden);
  ask();
}

function save() {
  const whole = { width: GAP, height: 0, markup: "" };
  for (const { width, height, markup } of visible().map(drawing)) {
    whole.markup += `<g transform="translate(${whole.width},${GAP})">${markup}</g>`;
    whole.width += GAP + width;
    whole.height = height + 2 * GAP;
  }
  const link = document.createElement("a");
  link.href = `data:image/svg+xml,${encodeURIComponent(asSvg(whole))}`;
  link.download = `step-${now}.svg`;
  link.click();
}

// ---- Moving ----

function go(moment) {
  now = Math.max(0, Math.min(last, moment));
  byId("verdict").textContent = "";
  render();
}

// Passes over moments at which only a hidden collector moves.
function neighbour(direction) {
  let moment = now + direction;
  while (moment > 0 && moment < last && !visible().some((panel) => changes(moment, panel))) moment += direction;
  return Math.max(0, Math.min(last, moment));
}

const endOfLine = (line) => deck.moments.findLastIndex(([each]) => each <= line);
const nextLine = () => go(endOfLine(lineAt(Math.min(last, now + 1))));
const previousLine = () => go(endOfLine(lineAt(now) - 1));

function pause() {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (now === last) go(0);
  else if (!asked) go(neighbour(1));
  if (now === last || asked) return pause();
  byId("play").textContent = "Pause";
  timer = setTimeout(play, Number(byId("speed").value));
}

// ---- The quiz ----

function ask() {
  const quizzing = isOn(byId("quiz")), next = neighbour(1);
  const panel = visible().find((each) => changes(next, each) && slideAt(next, each).question);
  asked = quizzing && panel !== undefined ? slideAt(next, panel).question : null;
  document.body.classList.toggle("quiz", quizzing);
  byId("question").hidden = !quizzing;
  byId("check").hidden = !asked?.several;
  byId("score").textContent = score.asked ? `${score.right} of ${score.asked} right` : "";
  byId("answers").replaceChildren();
  byId("asked").textContent = now < last ? "Step on to the next question." : "That is the end.";
  if (!asked) return;
  const whose = visible().length > 1 ? `${deck.panels[panel].name}: ` : "";
  const statement = asked.several ? `Next comes “${lines[lineAt(next) - 1].textContent.trim()}”. ` : "";
  byId("asked").textContent = whose + statement + asked.text;
  const picture = byId("stage").children[visible().indexOf(panel)];
  for (const object of picture.querySelectorAll("[data-object]:not([data-status=freed])")) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: object.dataset.object });
    button.onclick = object.onclick = () => {
      setOn(button, !isOn(button));
      if (!asked.several) answer();
    };
    byId("answers").append(button);
  }
}

function answer() {
  const given = [...byId("answers").children].filter(isOn).map((button) => button.textContent);
  const truth = asked.answer;
  const right = given.length === truth.length && truth.every((name) => given.includes(name));
  score.asked++;
  score.right += right;
  go(neighbour(1));
  byId("verdict").textContent = `${right ? "✓ Right" : "✗ No"}: the last answer was ${truth.join(", ") || "none"}.`;
}

// Stepping past a question gives it up, and shows the answer.
const step = () => (asked ? answer() : go(neighbour(1)));

// ---- Controls ----

const stopping = (action) => (event) => { pause(); action(event); };
const actions = {
  first: stopping(() => go(0)),
  back: stopping(() => go(neighbour(-1))),
  next: stopping(step),
  play: () => (timer ? pause() : play()),
  code: () => { byId("listing").hidden = !byId("listing").hidden || !lines.length; render(); },
  quiz: () => { setOn(byId("quiz"), !isOn(byId("quiz")) && lines.length > 0); render(); },
  save,
};
const keys = {
  ArrowRight: actions.next, PageDown: actions.next, ArrowLeft: actions.back, PageUp: actions.back,
  Home: actions.first, End: stopping(() => go(last)), " ": actions.play,
  l: actions.code, q: actions.quiz, s: actions.save,
};
const shiftedKeys = { ArrowRight: stopping(nextLine), ArrowLeft: stopping(previousLine) };

for (const [id, action] of Object.entries(actions)) {
  byId(id).onclick = (event) => {
    action();
    if (event.detail) event.currentTarget.blur(); // after a click, space still means play
  };
}
byId("scrub").oninput = stopping((event) => go(Number(event.target.value)));
byId("question").onsubmit = (event) => { event.preventDefault(); if (asked) answer(); };
lines.forEach((item, index) => { item.onclick = stopping(() => go(endOfLine(index + 1))); });
for (const choice of choices) {
  choice.onchange = () => { choice.checked ||= !visible().length; render(); };
}
document.onkeydown = (event) => {
  const action = (event.shiftKey && shiftedKeys[event.key]) || keys[event.key] || keys[event.key.toLowerCase()];
  const isForControl = event.key === " " && event.target.matches("button, select, [type=checkbox]");
  if (!action || isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
window.onhashchange = () => go(location.hash ? parseInt(location.hash.slice(1), 10) || 0 : deck.start);
window.onhashchange();
