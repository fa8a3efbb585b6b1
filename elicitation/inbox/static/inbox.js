// Keeps the page current. The server draws every card; this adds new ones and retires closed ones.
// A card on the page is never redrawn by an update, so typing and focus are left alone.
"use strict";

const POLL_MS = 3000;
const RESTING_POLL_MS = 30000;
const LINGER_MS = 1500; // A closed card stays at least this long, to say what happened.
const SETTLE_MS = 700; // After a card has moved, its buttons ignore clicks for this long.

const cards = document.getElementById("cards");
const connection = document.getElementById("connection");
const isList = cards?.hasAttribute("data-list");
const filter = document.getElementById("filter");
const title = document.title;
const states = new WeakMap(); // By card: {deadline, edited, sending, tried, answered, goneAt, settling}.
const user = document.body.dataset.user;
let socket, pollTimer, refreshing, refreshAgain;

const all = (selector, root = cards) => [...root.querySelectorAll(selector)];
const waiting = () => all("article:not(.gone)").filter((card) => !card.dataset.verdict);

function showLocalTimes(root) {
  for (const time of all("time", root)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
  for (const input of all("[type=datetime-local]", root)) {
    const moment = new Date(`${input.getAttribute("value")?.replace(/Z$/, "")}Z`);
    const local = new Date(moment - moment.getTimezoneOffset() * 60000);
    if (!isNaN(local)) {
      input.value = local.toISOString().slice(0, -1);
      // In the hour that autumn repeats, the local time alone does not say which moment it was.
      Object.assign(input.dataset, { local: input.value, moment: moment.toISOString() });
    }
    input.closest(".field").querySelector(".zone").textContent = Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
}

// Cards

function adopt(card) {
  states.set(card, { deadline: Date.now() + 1000 * card.querySelector(".badge").dataset.secondsLeft });
  showLocalTimes(card);
  return card;
}

function updateButtons() {
  for (const card of all("article")) {
    const { settling, sending, goneAt } = states.get(card);
    for (const button of all("[name=status], .button", card)) {
      button.ariaDisabled = String(Boolean(settling || sending || goneAt));
    }
  }
}

function lock(moved) {
  for (const state of moved.map((card) => states.get(card))) {
    clearTimeout(state.settling);
    state.settling = setTimeout(() => {
      state.settling = undefined;
      updateButtons();
    }, SETTLE_MS);
  }
  updateButtons();
}

// Makes a change to the page, and locks the cards whose buttons are new or have moved.
function rearrange(change) {
  const place = (card) => Math.round(card.querySelector("footer")?.getBoundingClientRect().top ?? 0);
  const before = new Map(all("article").map((card) => [card, place(card)]));
  change();
  lock(all("article").filter((card) => before.get(card) !== place(card)));
  showClocks();
}

function showVerdict(card, closed) {
  const badge = card.querySelector(".badge");
  const by = closed?.querySelector(".closing .who")?.textContent;
  badge.className = closed?.querySelector(".badge").className ?? "badge";
  badge.textContent = closed ? `${closed.dataset.verdict}${by ? ` by ${by}` : ""}` : "No longer waiting";
}

// The list only says that a card has left it. Its own page says why.
async function askForVerdict(card) {
  const reply = await load(card.querySelector(".origin").href).catch(() => null);
  const closed = reply?.page.querySelector("article");
  if (closed?.dataset.verdict) showVerdict(card, closed);
}

function retire(card, closed) {
  const state = states.get(card);
  state.goneAt = Date.now();
  state.closed = closed;
  // A longer badge would wrap the line beside it, and push the next card's buttons.
  const header = card.querySelector("header");
  if (header) header.style.height = `${header.getBoundingClientRect().height}px`;
  card.classList.add("gone");
  showVerdict(card, closed);
  if (!closed) askForVerdict(card);
  if (state.tried) {
    for (const error of all(".error, .problem", card)) error.remove();
    for (const field of all("[aria-invalid]", card)) field.removeAttribute("aria-invalid");
    card.querySelector(".note").textContent = "";
  }
  if (state.edited) {
    // What was typed stays, to be copied, until its author lets it go.
    const dismiss = Object.assign(document.createElement("button"), { type: "button", textContent: "Dismiss" });
    dismiss.onclick = () => rearrange(() => remove(card));
    card.querySelector(".note").before(dismiss);
    all("[name=status]", card).at(-1).hidden = true;
  }
}

function remove(card) {
  const { closed } = states.get(card);
  if (closed && !isList) card.replaceWith(adopt(closed));
  else card.remove();
}

function mayGo(card) {
  const { goneAt, edited, answered } = states.get(card);
  if (edited || Date.now() - goneAt < LINGER_MS) return false;
  // Under the pointer it stays, or another question would take its place there.
  if (cards.matches(":hover")) return false;
  return !cards.contains(document.activeElement) || (answered && card.contains(document.activeElement));
}

function timeLeft(seconds) {
  if (seconds >= 2 * 86400) return `${Math.floor(seconds / 86400)} days`;
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function showClocks() {
  for (const card of waiting()) {
    const seconds = Math.max(0, Math.round((states.get(card).deadline - Date.now()) / 1000));
    const badge = card.querySelector(".badge");
    badge.textContent = `${timeLeft(seconds)} left`;
    badge.classList.toggle("soon", seconds < 60);
  }
  const total = document.body.matches(".logged-out") ? 0 : cards.dataset.total;
  document.title = total > 0 ? `(${total}) ${title}` : title;
}

function tick() {
  showClocks();
  const leaving = all(".gone").filter(mayGo);
  if (leaving.length) rearrange(() => leaving.forEach(remove));
}

// Talking to the server

class LoggedOut extends Error {}

// The content is only hidden, so that its user finds what they typed when they log in again.
function showOnlyTo(current) {
  document.body.classList.toggle("logged-out", current !== user);
  return current === user;
}

async function load(address, options) {
  const reply = await fetch(address, { redirect: "manual", signal: AbortSignal.timeout(30000), ...options });
  if (reply.type === "opaqueredirect") {
    // An answer that was taken redirects to its question. Any other redirect leads to the login.
    if (options?.method === "POST") return { ...(await load(address)), sent: true };
    showOnlyTo("");
    throw new LoggedOut();
  }
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (page.body.dataset.user && !showOnlyTo(page.body.dataset.user)) throw new LoggedOut();
  return { status: reply.status, page };
}

function showConnection(state, text) {
  connection.dataset.state = state;
  if (connection.textContent !== text) connection.textContent = text;
}

function merge(page) {
  const fresh = new Map(all("article", page).map((card) => [card.dataset.key, card]));
  for (const card of waiting()) {
    const now = fresh.get(card.dataset.key);
    if ((!now || now.dataset.verdict) && !states.get(card).sending) retire(card, now);
  }
  // Logging in again, in another tab, changes the token.
  const token = page.getElementById("connection")?.dataset.token;
  if (token) for (const input of all("[name=csrfmiddlewaretoken]", document)) input.value = token;
  if (isList) return extendList(page, fresh);
  // An accepted call goes on to run.
  const [shown] = all("article");
  const now = fresh.get(shown?.dataset.key);
  const outcome = (card) => card.querySelector(".badge").textContent;
  if (now && shown.dataset.verdict && outcome(now) !== outcome(shown)) shown.replaceWith(adopt(now));
}

function extendList(page, fresh) {
  const { total, isLong, isFirstPage } = page.getElementById("cards").dataset;
  Object.assign(cards.dataset, { total, isLong });
  document.getElementById("total").textContent = page.getElementById("total").textContent;
  const address = new URL(location);
  if (isFirstPage && address.searchParams.has("cursor")) {
    address.searchParams.delete("cursor");
    history.replaceState(null, "", address);
  }
  for (const card of all("article")) fresh.delete(card.dataset.key);
  const added = [...fresh.values()].filter((card) => card.childElementCount);
  if (added.length) {
    cards.append(...added.map(adopt)); // At the end, where they push nothing aside.
    document.getElementById("news").textContent = `New question. ${total} waiting.`;
  }
  for (const id of ["found", "more"]) {
    const [old, now] = [document, page].map((each) => each.getElementById(id));
    if (!old.isEqualNode(now) && !old.contains(document.activeElement)) old.replaceWith(now);
  }
}

async function refresh() {
  refreshAgain = refreshing;
  if (refreshing) return;
  refreshing = true;
  clearTimeout(pollTimer);
  let mayRest = false;
  const start = performance.now();
  try {
    const known = waiting().map((card) => card.dataset.key);
    const { status, page } = await load(location.href, { headers: { "Inbox-Known": known.join() } });
    if (status !== 200 && (isList || status !== 404)) throw new Error(`Status ${status}`);
    rearrange(() => merge(page));
    const live = socket?.readyState === WebSocket.OPEN;
    // The socket tells only of the first page of what waits for this user: not of a later page, or of a run.
    mayRest = isList ? live && !cards.dataset.isLong : !page.getElementById("connection");
    showConnection("up", live ? "Live" : "Up to date");
  } catch (error) {
    showConnection("down", error instanceof LoggedOut ? "Logged out" : "Reconnecting…");
  }
  // A search opens many questions, so however fast they change, it rests for longer than it took.
  if (filter?.defaultValue) await new Promise((done) => setTimeout(done, 4 * Math.min(performance.now() - start, 3000)));
  refreshing = false;
  pollTimer = setTimeout(refresh, refreshAgain ? 100 : mayRest ? RESTING_POLL_MS : POLL_MS);
}

function connect(pause = 1000) {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${connection.dataset.socket}`);
  socket.onopen = () => socket.send(JSON.stringify({ type: "subscribe", topic: "inbox" }));
  socket.onmessage = ({ data }) => {
    pause = 1000;
    if (JSON.parse(data).type === "inbox") refresh();
  };
  socket.onclose = () => {
    refresh();
    setTimeout(connect, pause, Math.min(2 * pause, 60000));
  };
}

function say(card, text) {
  Object.assign(card.querySelector(".note"), { textContent: text, className: "note failed" });
}

function showReply(card, { status, page, sent }) {
  const fresh = page.querySelector("article");
  const state = states.get(card);
  if (fresh?.dataset.verdict) {
    if (sent) Object.assign(state, { edited: false, answered: true });
    retire(card, fresh);
    if (sent) document.getElementById("news").textContent = fresh.dataset.verdict;
    else say(card, `Too late: your answer was not recorded. ${card.querySelector(".badge").textContent}.`);
    if (sent && !isList) {
      remove(card);
      fresh.focus();
    }
  } else if (fresh && status === 400) {
    card.replaceWith(adopt(fresh));
    states.get(fresh).edited = true;
    (fresh.querySelector("[aria-invalid=true]") ?? fresh).focus();
  } else {
    say(card, page.getElementById("problem")?.textContent ?? "Your answer was not recorded. Try again.");
  }
}

async function send(event) {
  event.preventDefault();
  const form = event.target;
  const card = form.closest("article");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  if (body.get("status") === "accept") {
    // A browser posts a half-filled date as an empty one.
    const unfinished = all("input", form).find((input) => input.validity.badInput);
    if (unfinished) return unfinished.reportValidity();
    for (const input of all("[type=datetime-local]", form)) {
      const { local, moment } = input.dataset;
      if (input.value) body.set(input.name, input.value === local ? moment : new Date(input.value).toISOString());
    }
  }
  const state = states.get(card);
  Object.assign(state, { sending: true, tried: true });
  updateButtons();
  try {
    const reply = await load(form.action, { method: "POST", body });
    rearrange(() => showReply(card, reply));
  } catch (error) {
    const text = error instanceof LoggedOut ? "You are logged out." : "No reply came. It is safe to try again.";
    rearrange(() => say(card, text));
  }
  state.sending = false;
  updateButtons();
  refresh();
}

// Each page tells the browser's other tabs who is logged in, and they ask the server if that is news.
const tabs = new BroadcastChannel("vendostore-user");
const recheck = () => (connection ? refresh() : load(location.href).catch(() => null));
tabs.postMessage(user);
if (user) {
  tabs.onmessage = ({ data }) => (data !== user || document.body.matches(".logged-out")) && recheck();
  document.addEventListener("visibilitychange", () => document.hidden || recheck());
}

// A login in another tab has replaced the token that this page was drawn with.
document.addEventListener(
  "submit",
  ({ target }) => {
    const token = new URLSearchParams(document.cookie.replaceAll("; ", "&")).get(document.body.dataset.csrfCookie);
    if (token && target.matches(".login, .logout")) target.elements.csrfmiddlewaretoken.value = token;
  },
  true,
);

if (connection) {
  all("article").forEach(adopt);
  cards.addEventListener("input", ({ target }) => (states.get(target.closest("article")).edited = true));
  cards.addEventListener("submit", send);
  // Not `disabled`, which would take the focus off the button. Enter in a field comes here as a click too.
  cards.addEventListener("click", (event) => event.target.closest("[aria-disabled=true]") && event.preventDefault());
  setInterval(tick, 250);
  lock(all("article"));
  showClocks();
  pollTimer = setTimeout(refresh, POLL_MS);
  connect();
} else {
  showLocalTimes(document);
}
