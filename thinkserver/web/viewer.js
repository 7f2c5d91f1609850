// The pages work without this script. It keeps them current, and adds keys and copying.
const POLL_MS = 500;
const [bar, reminder, news, warning] = ["bar", "reminder", "news", "warning"].map((id) =>
  document.getElementById(id),
);
let version = document.querySelector("main").dataset.version;

// Each run of the viewer has a new root. The tab that was let in leaves it for bookmarks and older
// tabs in localStorage, which unlike a cookie belongs to this port alone.
const root = () => location.pathname.replace(/\/[^/]*$/, "");
const rest = () => location.pathname.slice(root().length) + location.search + location.hash;
const newAddress = () => localStorage.root && localStorage.root !== root() && localStorage.root + rest();

const [arrival] = performance.getEntriesByType("navigation");

// Whoever takes the port of a stopped viewer must not get a page of theirs into this tab.
async function ask(address, options) {
  const reply = await fetch(address, { ...options, mode: "same-origin" });
  if (reply.status === 403 || reply.headers.get("Server-Timing") === localStorage.mark) return reply;
  throw new Error("It was not the viewer that answered");
}

function localiseTimes(page) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of page.querySelectorAll("time")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
}

// Make `shown` equal to `fresh`. What did not change is not touched, and so keeps its focus,
// selection and scroll position.
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh) || (isInUse(shown) && !fresh.open)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.data = fresh.data);
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") shown.removeAttribute(name);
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

// An editor in use stays with the conclusion that it began from, so that the viewer can tell if a
// newer one has come.
function isInUse(node) {
  const text = node.id === "editor" && node.querySelector("textarea");
  return text && (node.open || text.value !== text.defaultValue);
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

const coveredTo = () => Math.max(bar.offsetHeight, reminder.getBoundingClientRect().bottom);
const topOf = (element) => element.getBoundingClientRect().top;

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > coveredTo() && top < innerHeight;
}

function rowsFromScreen() {
  // To measure a row that the browser has skipped would make it lay that row out.
  const isLaidOut = (row) => row.checkVisibility({ contentVisibilityAuto: true });
  const rows = [...document.querySelectorAll(".row")].filter(isLaidOut);
  return rows.slice(Math.max(0, rows.findIndex(isOnScreen)));
}

// The browser remembers a place in pixels, which is another once rows above have come or were skipped.
function savePlace() {
  const [row] = scrollY > 0 ? rowsFromScreen() : [];
  sessionStorage[rest()] = JSON.stringify(row ? { id: row.id, top: topOf(row) } : {});
}

function restorePlace() {
  const { id, top } = JSON.parse(sessionStorage[rest()] ?? "{}");
  const row = id && document.getElementById(id);
  if (!row || arrival.type === "navigate") return;
  row.scrollIntoView();
  scrollBy(0, topOf(row) - top);
}

function show(page) {
  localiseTimes(page);
  const anchor = scrollY > 0 ? anchorIn(page) : undefined;
  const top = anchor && topOf(anchor);
  const focused = document.activeElement;
  document.title = page.title;
  version = page.querySelector("main").dataset.version;
  for (const part of ["main", "#reminder"]) {
    patch(document.querySelector(part), page.querySelector(part));
  }
  focused.focus({ preventScroll: true });
  if (anchor) scrollBy(0, topOf(anchor) - top);
}

// Returns what stands in the way, if anything does.
async function refresh() {
  const reply = await ask(location.href, { headers: { "If-None-Match": version } });
  if (reply.status === 403 && newAddress()) {
    history.replaceState(null, "", newAddress());
    return refresh();
  }
  if (reply.status === 403) return "This page may be old. Open the address that the viewer printed.";
  if (reply.status >= 500 && version) return "The store cannot be read, so this page may be old.";
  if (reply.status !== 304) show(await pageIn(reply));
  return "";
}

const pageIn = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

async function keepCurrent() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (document.hidden) continue;
    const problem = await refresh().catch(() => "The viewer has stopped, so this page may be old.");
    if (warning.textContent !== problem) warning.textContent = problem;
  }
}

function tell(text) {
  news.textContent = text;
  setTimeout(() => news.textContent === text && news.replaceChildren(), 5000);
}

// Sent from here, a refusal costs neither the place nor what was typed.
async function correct(form) {
  const { done } = form.dataset;
  const reply = await ask(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  const page = await pageIn(reply);
  if (reply.status === 409) return show(page);
  if (!reply.ok) return tell(`Nothing was changed. ${page.querySelector(".prose").textContent}`);
  form.reset();
  closeEditor(form);
  show(page);
  // The button that undoes this has taken its place, and must not get a second Enter.
  if (!form.isConnected) document.getElementById("memory").focus();
  tell(done);
}

function closeEditor(inside) {
  const editor = inside.closest("details");
  editor?.removeAttribute("open");
  editor?.querySelector("summary").focus();
}

async function copyRecord(address) {
  // Safari allows the write only during the click, so it is handed the text as a promise.
  const text = ask(address).then(async (reply) => {
    if (!reply.ok) throw new Error(reply.statusText);
    return new Blob([await reply.text()], { type: "text/plain" });
  });
  const written = navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
  // Either may fail first, and the clipboard need not have asked for the text by then.
  const outcome = await Promise.all([text, written]).then(
    () => "Copied as Markdown.",
    () => "It could not be copied. Save it instead.",
  );
  tell(outcome);
}

// From the focus if that is in sight, and else from what the reader is looking at.
function moveFocus(step) {
  const leadOf = (row) => row?.querySelector(".lead");
  const rows = [...document.querySelectorAll(".row")];
  const [focused, target] = [document.activeElement.closest(".row"), document.querySelector(".row:target")];
  const [first, second] = rowsFromScreen();
  let row = step > 0 && second && topOf(first) < coveredTo() ? second : first;
  if (focused && isOnScreen(focused)) row = rows[rows.indexOf(focused) + step];
  else if (target && isOnScreen(target)) row = target;
  leadOf(row)?.focus({ preventScroll: true });
  // A row may be taller than the screen.
  for (const part of [row, leadOf(row)]) part?.scrollIntoView({ block: "nearest" });
}

const KEYS = new Map([
  ["/", () => document.querySelector("[name=q]:not([type=hidden])").select()],
  ["j", () => moveFocus(1)],
  ["k", () => moveFocus(-1)],
]);

function onKey(event) {
  const typing = event.target.matches("input, textarea");
  if (event.key === "Escape") {
    if (typing) event.target.blur();
    closeEditor(event.target);
  } else if (KEYS.has(event.key) && !(typing || event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
}

let isSending = false;

async function onSubmit(event) {
  if (event.target.method !== "post") return;
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  await correct(event.target).catch(() => tell("The viewer did not confirm this. Is it still running?"));
  isSending = false;
}

function onClick(event) {
  const { target, detail: clicks } = event;
  if (target.form && target.matches("button") && clicks > 1) event.preventDefault();
  if (target.dataset.copy) copyRecord(target.dataset.copy);
}

function onScroll() {
  bar.classList.toggle("scrolled", topOf(document.querySelector("h1")) < bar.offsetHeight);
}

if (bar) {
  localStorage.mark = arrival.serverTiming[0].name;
  localStorage.root = root();
  addEventListener("keydown", onKey);
  addEventListener("submit", onSubmit);
  addEventListener("scroll", onScroll);
  addEventListener("click", onClick);
  addEventListener("pagehide", savePlace);
  addEventListener("pageshow", ({ persisted }) => {
    // A page that was kept whole still has in its boxes what led away from it.
    if (persisted) for (const form of document.querySelectorAll("[role=search]")) form.reset();
    else restorePlace();
  });
  localiseTimes(document);
  keepCurrent();
} else if (document.getElementById("locked")) {
  const goOn = () => newAddress() && location.replace(newAddress());
  addEventListener("storage", goOn);
  goOn();
}
