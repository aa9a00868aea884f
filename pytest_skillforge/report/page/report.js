"use strict";

const { states, files, skills } = JSON.parse(document.getElementById("data").textContent);
const filters = document.getElementById("filters");
const FILES_PER_PAGE = 60;
const SKILLS_PER_PAGE = 25;

// Strings become text nodes, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const tag = (text, className = text) => element("span", { className: `tag ${className}` }, text);

// Draws a page at a time, so that the size of the library does not slow the page down.
function showPaged(list, button, items, pageSize, draw) {
  const addPage = () => {
    const shown = list.childElementCount;
    list.append(...items.slice(shown, shown + pageSize).map(draw));
    const left = items.length - list.childElementCount;
    button.hidden = !left;
    button.textContent = `Show more (${left.toLocaleString("en")} left)`;
  };
  list.replaceChildren();
  button.onclick = addPage;
  addPage();
}

function linkToSkills(text, entity) {
  const onclick = () => {
    filters.reset();
    filters.elements.query.value = entity;
    showSkills();
  };
  return element("a", { href: "#skills", onclick }, text);
}

function functionRow(path, [name, state, tests, skillCount]) {
  return element(
    "li",
    {},
    element("i", { className: `square ${state}`, title: states[state] }),
    element("code", { className: "grow" }, skillCount ? linkToSkills(name, `${path}::${name}`) : name),
    element("small", {}, state === "untraced" ? "" : counted(tests, "test")),
  );
}

function fileCard([path, skillCount, functions]) {
  const nameStart = path.lastIndexOf("/") + 1;
  const squares = functions.map(([name, state]) =>
    element("i", { className: `square ${state}`, title: `${name}: ${states[state]}` }),
  );
  const summary = element(
    "summary",
    {},
    element("small", {}, path.slice(0, nameStart)),
    element("b", {}, path.slice(nameStart)),
    element("span", { className: "squares" }, ...squares),
  );
  const card = element("details", { className: "card file" }, summary);
  card.style.setProperty("--functions", functions.length);
  const fill = () =>
    card.append(
      element("ul", {}, ...functions.map((it) => functionRow(path, it))),
      skillCount ? linkToSkills(`${counted(skillCount, "skill")} in this file`, path) : "",
    );
  card.addEventListener("toggle", fill, { once: true });
  return card;
}

function showFiles() {
  const state = document.getElementById("map-order").value;
  const weight = (file) => file[2].filter((it) => it[1] === state).length;
  const ordered = [...files].sort((a, b) => weight(b) - weight(a));
  const [list, button] = ["files", "more-files"].map((id) => document.getElementById(id));
  showPaged(list, button, ordered, FILES_PER_PAGE, fileCard);
}

function linkToIssue(id) {
  const issue = document.getElementById(`issue-${id}`);
  if (!issue) return id.length > 80 ? `${id.slice(0, 80)}…` : id;
  return element("a", { href: `#${issue.id}`, onclick: () => (issue.open = true) }, id);
}

function skillCard(skill) {
  // Models and probes put names in backticks.
  const text = skill.text
    .split(/`([^`\n]+)`/)
    .map((part, position) => (position % 2 ? element("code", {}, part) : part));
  const evidence = [
    [skill.id],
    skill.commit && [`commit ${skill.commit}`],
    skill.proof && [skill.proof],
    ...(skill.issues ?? []).map((id) => ["from ", linkToIssue(id)]),
    ...(skill.related ?? []).map((name) => ["see ", linkToSkills(name.split("::").pop(), name)]),
  ].filter(Boolean);
  return element(
    "article",
    { className: "card skill" },
    element(
      "header",
      {},
      element("code", { className: "grow" }, skill.entity),
      tag(skill.kind),
      tag(skill.author, skill.origin),
      ...(skill.marks ?? []).map((mark) => tag(mark)),
      tag(skill.freshness),
    ),
    element("p", { className: "text" }, ...text),
    element("footer", {}, ...evidence.map((parts) => element("small", {}, ...parts))),
  );
}

// Measured skills last.
skills.sort((a, b) => (a.origin === "measured") - (b.origin === "measured"));
for (const skill of skills) {
  skill.words = [skill.entity, skill.text, skill.id, skill.author, ...(skill.issues ?? [])]
    .join("\n")
    .toLowerCase();
}

function showSkills() {
  const { query, mark, ...exact } = Object.fromEntries(new FormData(filters));
  const name = query.trim();
  const isUnder = ({ entity }) =>
    entity === name || entity.startsWith(`${name}::`) || entity.startsWith(`${name}.`);
  const words = name.toLowerCase().split(/\s+/);
  const hasWords = (skill) => words.every((word) => skill.words.includes(word));
  // The full name of a file or function means its own skills, not each mention of it.
  const matches = /::|\.\w+$/.test(name) && skills.some(isUnder) ? isUnder : hasWords;
  const found = skills.filter(
    (skill) =>
      Object.entries(exact).every(([field, value]) => !value || skill[field] === value) &&
      (!mark || skill.marks?.includes(mark)) &&
      matches(skill),
  );
  document.getElementById("skill-count").textContent =
    `${found.length.toLocaleString("en")} of ${counted(skills.length, "skill")}`;
  const [list, button] = ["skill-list", "more-skills"].map((id) => document.getElementById(id));
  showPaged(list, button, found, SKILLS_PER_PAGE, skillCard);
}

for (const list of document.querySelectorAll("[data-issue]")) {
  const fill = () =>
    list.append(...skills.filter((it) => it.issues?.includes(list.dataset.issue)).map(skillCard));
  list.closest("details").addEventListener("toggle", fill, { once: true });
}
filters.oninput = showSkills;
filters.onsubmit = (event) => event.preventDefault();
document.getElementById("map-order").onchange = showFiles;
showFiles();
showSkills();
