// The pages work without this script. It keeps them current, and adds keys and copying.
const POLL_MS = 500;
const status = document.getElementById("status");
const projects = document.getElementById("projects");
let version = document.querySelector("main").dataset.version;

function localiseTimes(root) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of root.querySelectorAll("time")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
}

// Make `shown` equal to `fresh`. What did not change is not touched, and so keeps its focus,
// selection and scroll position.
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.data = fresh.data);
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const kinds = Map.groupBy([...shown.childNodes].reverse(), kindOf);
  const pairs = [...fresh.childNodes].map((node) => [kinds.get(kindOf(node))?.pop(), node]);
  for (const gone of [...kinds.values()].flat()) gone.remove();
  let next = shown.firstChild;
  for (const [old, node] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? node, next);
    if (old) patch(old, node);
    else if (node.classList?.contains("row")) flash(node);
  }
}

const kindOf = (node) => `${node.nodeName}#${node.id ?? ""}`;

function flash(row) {
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  const backgroundColor = ["rgb(59 125 233 / .2)", "transparent"];
  row.animate({ backgroundColor }, { duration: 2500, easing: "ease-out" });
}

// The first row on the screen that will stay. A decision that changed moves to the top of its list.
function anchorIn(page) {
  return rowsFromScreen().find((row) => {
    const fresh = page.getElementById(row.id);
    return fresh && fresh.dataset.recency === row.dataset.recency;
  });
}

function rowsFromScreen() {
  // To measure a row that the browser has skipped would make it lay that row out.
  const isLaidOut = (row) => row.checkVisibility({ contentVisibilityAuto: true });
  const rows = [...document.querySelectorAll(".row")].filter(isLaidOut);
  const top = document.getElementById("bar").offsetHeight;
  return rows.slice(Math.max(0, rows.findIndex((row) => row.getBoundingClientRect().bottom > top)));
}

function show(page) {
  localiseTimes(page);
  const anchor = scrollY > 0 ? anchorIn(page) : undefined;
  const top = anchor?.getBoundingClientRect().top;
  const focused = document.activeElement;
  document.title = page.title;
  version = page.querySelector("main").dataset.version;
  for (const part of ["main", "#projects ul"]) {
    patch(document.querySelector(part), page.querySelector(part));
  }
  focused.focus({ preventScroll: true });
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

// Returns what stands in the way, if anything does.
async function refresh() {
  const reply = await fetch(location.href, { headers: { "If-None-Match": version } });
  if (reply.status === 403) return "This browser is no longer let in. Open the address that the viewer printed.";
  if (reply.status >= 500) return "The store cannot be read just now.";
  if (reply.status !== 304) show(new DOMParser().parseFromString(await reply.text(), "text/html"));
  return "";
}

async function keepCurrent() {
  for (let shown = ""; ; ) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (document.hidden) continue;
    const problem = await refresh().catch(() => "The viewer has stopped, so this page may be old.");
    if (problem !== shown) status.textContent = shown = problem;
  }
}

async function copyRecord(address) {
  // Safari allows the write only during the click, so it is handed the text as a promise.
  const text = fetch(address).then(async (reply) => {
    if (!reply.ok) throw new Error(reply.statusText);
    return new Blob([await reply.text()], { type: "text/plain" });
  });
  const outcome = await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]).then(
    () => "Copied as Markdown.",
    () => "It could not be copied. Save it instead.",
  );
  status.textContent = outcome;
  setTimeout(() => status.textContent === outcome && status.replaceChildren(), 2500);
}

function moveFocus(step) {
  const links = [...document.querySelectorAll(".row .lead")];
  const at = links.indexOf(document.activeElement);
  const start = document.querySelector(".row:target") ?? rowsFromScreen()[0];
  const link = at < 0 ? start?.querySelector(".lead") : links[at + step];
  link?.focus({ preventScroll: true });
  link?.closest(".row").scrollIntoView({ block: "nearest" });
}

const KEYS = new Map([
  ["/", () => document.querySelector("[name=q]:not([type=hidden])").select()],
  ["j", () => moveFocus(1)],
  ["k", () => moveFocus(-1)],
]);

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input");
  if (event.key === "Escape") {
    projects.open = false;
    if (typing) event.target.blur();
  } else if (KEYS.has(event.key) && !(typing || event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
});

addEventListener("click", ({ target }) => {
  if (!projects.contains(target)) projects.open = false;
  if (target.dataset.copy) copyRecord(target.dataset.copy);
});

localiseTimes(document);
keepCurrent();
