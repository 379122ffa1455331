// The page's files are joined into one module, in the order that page.go gives.
// Text reaches the document only as text nodes and attribute values.

const { token, stack: stackID = '' } = Object.fromEntries(new URLSearchParams(location.search));
const find = selector => document.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

// The stack as last heard of, and why that may be out of date.
let snapshot = { nodes: [], runs: [], problems: [], labels: {} };
let outage = '';

const nodeNamed = name => snapshot.nodes.find(node => node.name === name);
const runWithID = id => snapshot.runs.find(run => run.id === id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (name === 'style') Object.assign(node.style, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const classes = (...names) => names.filter(Boolean).join(' ');

const iconPaths = {
  start: 'M5 3.2v9.6L12.6 8z',
  stop: 'M4 4h8v8H4z',
  restart: 'M13 8a5 5 0 1 1-1.7-3.8M12 1.8v3H9',
  close: 'M4 4l8 8M12 4l-8 8',
  plus: 'M3.5 8h9M8 3.5v9',
  minus: 'M3.5 8h9',
  enlarge: 'M9.5 3H13v3.5M13 3L9.5 6.5M6.5 13H3V9.5M3 13l3.5-3.5',
  shrink: 'M13 6.5H9.5V3M9.5 6.5L13 3M3 9.5h3.5V13M6.5 9.5L3 13',
  search: 'M11 7a4 4 0 1 1-8 0a4 4 0 0 1 8 0M10 10l3.5 3.5',
  theme: 'M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11v11M10 4v8M12 5v6',
};
const icon = name => svg('svg', { class: 'glyph', viewBox: '0 0 16 16', 'aria-hidden': 'true' }, svg('path', { d: iconPaths[name] }));
for (const element of findAll('[data-icon]')) element.prepend(icon(element.dataset.icon));

// redraw replaces a node's children only when what they show has changed, so that
// a click, the focus and a selection of text survive the next poll.
const drawn = new WeakMap();
function redraw(node, shown, draw) {
  const key = JSON.stringify(shown);
  if (drawn.get(node) === key) return false;
  drawn.set(node, key);
  node.replaceChildren(...[draw()].flat(Infinity).filter(Boolean));
  return true;
}

const write = (node, text) => redraw(node, text ?? '', () => text);

// put sets a property only if it differs, since even an equal value can cost a layout.
function put(node, properties) {
  for (const [name, value] of Object.entries(properties)) if (node[name] !== value) node[name] = value;
}

// keep gives a list one lasting item for each key, in order. It moves no item that it
// need not, since that would take the focus from it.
function keep(list, keys, create) {
  const wanted = new Set(keys), items = new Map();
  for (const item of [...list.children]) {
    if (wanted.has(item.dataset.key)) items.set(item.dataset.key, item);
    else item.remove();
  }
  let next = list.firstElementChild;
  return keys.map(key => {
    const item = items.get(key) ?? fill(create(key), { 'data-key': key }, []);
    if (item === next) next = next.nextElementSibling;
    else list.insertBefore(item, next);
    return item;
  });
}

const tabStops = within => findAll('a[href], button, input, [tabindex]', within).filter(stop => stop.tabIndex >= 0 && stop.checkVisibility());

// keepingFocus makes a change. If that removes or hides the focused control, the
// nearest one that is left takes the focus.
function keepingFocus(change) {
  const focused = document.activeElement, around = [];
  for (let parent = focused.parentElement; parent; parent = parent.parentElement) around.push(parent);
  change();
  if (focused === document.body || focused.checkVisibility() && document.activeElement !== document.body) return;
  const heir = parent => parent.querySelector(':scope > .name, :scope > #scroller');
  const candidates = [focused, ...around.flatMap(parent => [heir(parent), tabStops(parent)[0]])];
  candidates.find(candidate => candidate?.checkVisibility())?.focus({ preventScroll: true });
}

const goneMessage = 'devctl web is not answering, so what is shown may be out of date. If it is suspended, `fg` resumes it. ' +
  'If it has ended, run it again and open the address that it prints.';

async function request(method, path, { query, body, signal } = {}) {
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  const url = `/api/${path}?${new URLSearchParams({ stack: stackID, ...query })}`;
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Error(goneMessage);
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.status === 204 ? null : response.json();
}

function duration(ms) {
  const seconds = Math.floor(ms / 1000), minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)}ms`;
  if (minutes < 1) return `${(ms / 1000).toFixed(1)}s`;
  if (hours < 1) return `${minutes}m ${seconds % 60}s`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`;
}

const now = () => snapshot.time ? Date.parse(snapshot.time) : Date.now();

// elapsed takes a missing end for now, and then shows no digit that would flicker.
function elapsed(start, end) {
  const ms = (end ? Date.parse(end) : now()) - Date.parse(start);
  return end || ms >= 60000 ? duration(ms) : `${Math.max(Math.floor(ms / 1000), 0)}s`;
}

function ago(time) {
  const minutes = Math.floor((now() - Date.parse(time)) / 60000), hours = Math.floor(minutes / 60);
  if (minutes < 1) return 'just now';
  return `${hours < 1 ? `${minutes}m` : hours < 48 ? `${hours}h` : `${Math.floor(hours / 24)}d`} ago`;
}

const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const count = (n, noun, plural = `${noun}s`) => `${n.toLocaleString('en')} ${n === 1 ? noun : plural}`;
const sentence = (...parts) => parts.filter(Boolean).join(' · ');

function size(bytes) {
  const megabytes = bytes / 2 ** 20;
  return megabytes < 1000 ? `${Math.round(megabytes)} MB` : `${(megabytes / 1024).toFixed(1)} GB`;
}

const address = (url, text = url.replace('http://', '')) => html('a', { href: url, target: '_blank', rel: 'noreferrer', title: url }, text);

// tallyParts gives a tally as [tone, text], the most urgent first. A part that the user may
// want to look into also has a test for the services that it counts.
const tallyParts = ({ total, up, failing, stale, waiting }) => [
  failing && ['bad', `${failing} failing`, node => node.tone === 'bad'],
  stale && ['busy', `${stale} stale`, node => node.stale],
  total && [up ? 'good' : 'idle', `${up} of ${total} up`],
  waiting && ['idle', `${waiting} waiting`, node => node.state === 'waiting'],
].filter(Boolean);

const chip = ([tone, text]) => html('span', { class: `chip ${tone}` }, text);

