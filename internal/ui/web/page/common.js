// The page's files are joined into one module, in the order that page.go gives.
// Text reaches the document only as text nodes and attribute values.

const token = new URLSearchParams(location.search).get('token');
const find = selector => document.querySelector(selector);

// The stack as last heard of, and the name of the selected node or '' for all.
let snapshot = { nodes: [], operations: [] };
let chosen = '';

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (name === 'style') Object.assign(node.style, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// redraw replaces a node's children only when what they show has changed, so that
// a click, the focus and a selection of text survive the next poll.
const drawn = new WeakMap();
function redraw(node, shown, draw) {
  const key = JSON.stringify(shown);
  if (drawn.get(node) === key) return;
  drawn.set(node, key);
  node.replaceChildren(...[draw()].flat().filter(Boolean));
}

const write = (node, text) => redraw(node, text, () => text);

// keep gives a list one lasting item for each key, in order.
function keep(list, keys, create) {
  const items = new Map([...list.children].map(item => [item.dataset.key, item]));
  const wanted = keys.map(key => items.get(String(key)) ?? fill(create(key), { 'data-key': key }, []));
  if (wanted.length !== items.size || wanted.some((item, i) => item !== list.children[i])) list.replaceChildren(...wanted);
  return wanted;
}

async function request(method, path, body) {
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  const response = await fetch(`/api/${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error('devctl web is not answering. If it has ended, run it again and open the address that it prints.');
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

// elapsed takes a missing end for now, and then shows no digit that would flicker.
function elapsed(start, end) {
  const ms = Date.parse(end ?? snapshot.time) - Date.parse(start);
  return end || ms >= 60000 ? duration(ms) : `${Math.max(Math.floor(ms / 1000), 0)}s`;
}

const toneOf = state => ({ running: 'busy', done: 'good', skipped: 'good', failed: 'bad', blocked: 'bad' })[state] ?? 'idle';
const stateOf = node => node.state === 'running' && node.health === 'unhealthy' ? node.health : node.state;

