// The frame's side of MCP Apps: greet the host, then show the result that it passes on.
const root = document.documentElement;
const main = document.querySelector("main");
const GREETING_ID = 1;

const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

function say(text) {
  const note = Object.assign(document.createElement("p"), { className: "note", textContent: text });
  main.replaceChildren(note);
}

function show(result) {
  const drawing = result._meta?.["thinkserver/graph"];
  if (drawing) main.innerHTML = drawing; // the server escaped every text in it
  else say(result.content?.[0]?.text ?? "There is no session to show.");
}

function follow(host) {
  if (host?.theme) root.style.colorScheme = host.theme;
}

function reportSize() {
  const height = Math.ceil(root.getBoundingClientRect().height);
  send({ method: "ui/notifications/size-changed", params: { height } });
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  const { id, method, params, result } = data;
  if (id === GREETING_ID && result) {
    follow(result.hostContext);
    send({ method: "ui/notifications/initialized" });
    new ResizeObserver(reportSize).observe(root);
  } else if (method === "ui/notifications/tool-result") show(params);
  else if (method === "ui/notifications/tool-cancelled") say("The call was cancelled.");
  else if (method === "ui/notifications/host-context-changed") follow(params);
  else if (method === "ping" || method === "ui/resource-teardown") send({ id, result: {} });
  else if (method && id !== undefined) send({ id, error: { code: -32601, message: "Not found" } });
});

// A frame has no address of its own, so following "#t3" would load the host's page into it.
main.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  main.querySelector(".chosen")?.classList.remove("chosen");
  const step = main.querySelector(link.getAttribute("href"));
  step?.classList.add("chosen");
  step?.scrollIntoView({ block: "nearest" });
});

send({
  id: GREETING_ID,
  method: "ui/initialize",
  params: {
    protocolVersion: "2026-01-26",
    appInfo: { name: "thinkserver", version: document.currentScript.dataset.version },
    appCapabilities: {},
  },
});
