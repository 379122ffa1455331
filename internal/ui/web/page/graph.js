// The dependency graph, which dagre lays out: what a node needs stands to its left.

const canvas = find('#graph .drawing');
const box = { height: 26, font: 12, textAt: 24, padding: 11, margin: 12 };

// Left to itself, the drawing shrinks only as far as its text stays readable.
const scales = { least: 0.15, readable: 11 / box.font, roomy: 1.1, most: 2.5, step: 1.25 };

// Up to fewNodes, all are shown at first. Past mostNodes, laying them out would hold up the page.
const fewNodes = 16, mostNodes = 300;

// The drawing that is shown, and the scale that the user has asked for.
let drawing = null, zoom = null;

function edgesAmong(nodes) {
  const names = new Set(nodes.map(node => node.name));
  return nodes.flatMap(node => ['needs', 'after'].flatMap(kind =>
    [...new Set(node[kind])].filter(name => names.has(name)).map(name => ({ kind, from: name, to: node.name }))));
}

// upstream gives the names that some nodes need, however indirectly, and theirs too.
function upstream(names, byName) {
  const reached = new Set(names);
  for (const name of reached) for (const need of byName.get(name)?.needs ?? []) reached.add(need);
  return reached;
}

// shownNodes picks the nodes for the scope. Those around the chosen one are added if it is not among them.
function shownNodes() {
  const edges = edgesAmong(snapshot.nodes), linked = new Set(edges.flatMap(edge => [edge.from, edge.to]));
  const services = snapshot.nodes.filter(node => node.kind === 'service').map(node => node.name);
  const all = new Set([...services, ...linked]);
  const scope = view.scope || (all.size > fewNodes && services.length ? 'services' : 'all');
  const near = edges.filter(edge => edge.from === view.node || edge.to === view.node).flatMap(edge => [edge.from, edge.to]);
  const names = scope === 'near' ? new Set() : scope === 'all' ? all : upstream(services, new Map(snapshot.nodes.map(node => [node.name, node])));
  if (!names.has(view.node)) for (const name of [view.node, ...near]) names.add(name);
  return { scope, nodes: snapshot.nodes.filter(node => names.has(node.name)) };
}

// withoutImplied drops an edge if a longer path says the same.
function withoutImplied(nodes, edges) {
  const byName = new Map(nodes.map(node => [node.name, node]));
  const indirect = new Map(nodes.map(node => [node.name, upstream((node.needs ?? []).flatMap(name => byName.get(name)?.needs ?? []), byName)]));
  return edges.filter(edge => !indirect.get(edge.to).has(edge.from));
}

function layOut(nodes, edges) {
  const ruler = new OffscreenCanvas(0, 0).getContext('2d');
  ruler.font = `${box.font}px ${getComputedStyle(canvas).fontFamily}`;
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: 'LR', nodesep: 9, edgesep: 5, ranksep: 40 });
  const ids = new Map(nodes.map((node, i) => [node.name, `n${i}`])); // dagre keeps them as the keys of objects
  for (const { name } of nodes) graph.setNode(ids.get(name), { width: box.textAt + ruler.measureText(name).width + box.padding, height: box.height });
  for (const edge of edges) graph.setEdge(ids.get(edge.from), ids.get(edge.to), {});
  dagre.layout(graph);
  const place = name => graph.node(ids.get(name));
  const columns = new Map(); // the width of each, by its middle
  for (const { x, width } of nodes.map(node => place(node.name))) columns.set(x, Math.max(columns.get(x) ?? 0, width));
  for (const node of nodes) place(node.name).width = columns.get(place(node.name).x);
  // An edge runs level through each column that it passes, and bends only between them.
  const route = ({ from, to }) => [
    place(from),
    ...graph.edge(ids.get(from), ids.get(to)).points.filter(point => columns.has(point.x)).map(point => ({ ...point, width: columns.get(point.x) }))
      .filter(point => point.x !== place(from).x && point.x !== place(to).x),
    place(to),
  ];
  // dagre's own size leaves out an edge that passes above or below every node.
  const stops = [...nodes.map(node => place(node.name)), ...edges.flatMap(route)];
  const edgeOf = (pick, side) => stops.map(side).reduce((a, b) => pick(a, b));
  const left = edgeOf(Math.min, stop => stop.x - stop.width / 2) - box.margin, top = edgeOf(Math.min, stop => stop.y - (stop.height ?? 0) / 2) - box.margin;
  const right = edgeOf(Math.max, stop => stop.x + stop.width / 2) + box.margin, bottom = edgeOf(Math.max, stop => stop.y + (stop.height ?? 0) / 2) + box.margin;
  return { left, top, width: right - left, height: bottom - top, place, route };
}

function drawEdge(edge, stops) {
  let x = stops[0].x + stops[0].width / 2, d = `M${x},${stops[0].y}`;
  stops.slice(1).forEach((stop, i) => {
    const last = i === stops.length - 2, left = stop.x - stop.width / 2 - (last ? 6 : 0), bend = (x + left) / 2;
    d += ` C${bend},${stops[i].y} ${bend},${stop.y} ${left},${stop.y} ${last ? 'h5 m-4,-3 l4,3 l-4,3' : `h${stop.width}`}`;
    x = left + stop.width;
  });
  return svg('path', { d, 'data-kind': edge.kind, 'data-from': edge.from, 'data-to': edge.to });
}

const drawBox = (node, { x, y, width }) => svg('g', { 'data-key': node.name, transform: `translate(${x - width / 2},${y})`, click: () => choose(node.name) },
  svg('title', {}),
  svg('rect', { y: -box.height / 2, width, height: box.height, rx: node.kind === 'service' ? 5 : box.height / 2 }),
  svg('circle', { cx: 13, r: 3.5 }),
  svg('text', { x: box.textAt, 'font-size': box.font }, node.name));

function emptyGraph(scope, nodes) {
  if (nodes.length > mostNodes) return `${nodes.length} nodes are too many to draw. Choose one, and then Neighbours.`;
  if (nodes.length > 0) return '';
  return { near: 'Choose a service or task to see its neighbours.', services: 'There are no services.' }[scope] ?? 'Nothing depends on anything.';
}

function drawGraph() {
  if (!canvas.checkVisibility()) return;
  const { scope, nodes } = shownNodes();
  for (const button of findAll('[data-scope]')) put(button, { ariaPressed: String(button.dataset.scope === scope) });
  const changed = redraw(canvas, [scope, scope === 'near' && view.node, nodes.map(node => [node.name, node.kind, node.needs, node.after])], () => {
    drawing = zoom = null;
    if (emptyGraph(scope, nodes)) return html('p', { class: 'empty' }, emptyGraph(scope, nodes));
    const all = edgesAmong(nodes), own = edge => scope === 'near' && (edge.from === view.node || edge.to === view.node);
    const edges = scope === 'near' ? all.filter(own) : withoutImplied(nodes, all);
    drawing = layOut(nodes, edges);
    return svg('svg', { viewBox: `${drawing.left} ${drawing.top} ${drawing.width} ${drawing.height}`, 'aria-hidden': 'true' },
      svg('g', { class: 'edges' }, edges.map(edge => drawEdge(edge, drawing.route(edge)))), nodes.map(node => drawBox(node, drawing.place(node.name))));
  });
  findAll('g[data-key]', canvas).forEach((group, i) => {
    const node = nodes[i], looks = classes('box', looksOf(node), node.name === view.node && 'chosen');
    if (group.getAttribute('class') !== looks) group.setAttribute('class', looks);
    write(group.firstChild, sentence(`${node.kind} ${node.name}`, stateOf(node), ...tagsOf(node).map(([, text]) => text)));
  });
  for (const path of findAll('.edges path', canvas)) {
    const chosen = path.dataset.from === view.node || path.dataset.to === view.node;
    if (chosen !== path.classList.contains('chosen') && path.classList.toggle('chosen')) path.parentNode.append(path); // on top of the rest
  }
  if (changed) fitGraph();
}

// The scrollbars' room is counted, since a drawing that fits needs none.
const wholeScale = () => Math.min((canvas.offsetWidth - 2) / drawing.width, (canvas.offsetHeight - 2) / drawing.height);
const scale = () => zoom ?? Math.min(Math.max(wholeScale(), scales.readable), scales.roomy);

function applyScale() {
  Object.assign(canvas.firstChild.style, { width: `${drawing.width * scale()}px`, height: `${drawing.height * scale()}px` });
}

// fitGraph sizes the drawing, and scrolls to the chosen node, or else to where the graph begins.
function fitGraph() {
  if (!drawing || !canvas.checkVisibility()) return;
  applyScale();
  const leftmost = findAll('.box', canvas).reduce((a, b) => drawing.place(b.dataset.key).x < drawing.place(a.dataset.key).x ? b : a);
  scrollGraphTo(canvas.querySelector('.box.chosen') ?? leftmost);
}

function scrollGraphTo(group) {
  const at = group.getBoundingClientRect(), frame = canvas.getBoundingClientRect();
  const offset = (from, to, start, length) => from >= start && to <= start + length ? 0 : (from + to - length) / 2 - start;
  canvas.scrollBy(offset(at.left, at.right, frame.left, canvas.clientWidth), offset(at.top, at.bottom, frame.top, canvas.clientHeight));
}

function revealInGraph() {
  const chosen = canvas.querySelector('.box.chosen');
  if (chosen) scrollGraphTo(chosen);
}

// zoomTo keeps in place what is at a point of the window, or else at the pane's middle.
function zoomTo(wanted, point) {
  if (!drawing) return;
  const frame = canvas.getBoundingClientRect(), before = canvas.firstChild.getBoundingClientRect();
  const { x, y } = point ?? { x: frame.left + frame.width / 2, y: frame.top + frame.height / 2 };
  zoom = Math.min(Math.max(wanted(), Math.min(scales.least, wholeScale())), scales.most);
  applyScale();
  const after = canvas.firstChild.getBoundingClientRect(), ratio = after.width / before.width;
  canvas.scrollBy(after.left + (x - before.left) * ratio - x, after.top + (y - before.top) * ratio - y);
}

const zoomBy = (factor, point) => zoomTo(() => scale() * factor, point);

function showNeighbours() {
  look({ scope: 'near' });
  showPane('graph', canvas);
}

for (const button of findAll('[data-scope]')) button.onclick = () => look({ scope: button.dataset.scope });
find('#zoom-in').onclick = () => zoomBy(scales.step);
find('#zoom-out').onclick = () => zoomBy(1 / scales.step);
find('#zoom-fit').onclick = () => zoomTo(() => Math.min(wholeScale(), scales.roomy));
canvas.onkeydown = event => {
  if (!event.ctrlKey && !event.metaKey) find({ '+': '#zoom-in', '=': '#zoom-in', '-': '#zoom-out', 0: '#zoom-fit' }[event.key])?.click();
};
canvas.addEventListener('wheel', event => {
  if (!event.ctrlKey && !event.metaKey) return; // a pinch comes with Ctrl too
  event.preventDefault();
  zoomBy(Math.min(Math.max(Math.exp(-event.deltaY / 100), 1 / scales.step), scales.step), event);
}, { passive: false });

// A mouse drags the drawing. A finger scrolls it without help.
canvas.onpointerdown = down => {
  const onScrollbar = down.target === canvas && (down.offsetX >= canvas.clientWidth || down.offsetY >= canvas.clientHeight);
  if (down.pointerType !== 'mouse' || down.button !== 0 || onScrollbar) return;
  const { scrollLeft, scrollTop } = canvas;
  canvas.onpointermove = move => {
    if (move.buttons === 0) return void (canvas.onpointermove = null);
    if (Math.hypot(move.x - down.x, move.y - down.y) > 4) canvas.setPointerCapture(move.pointerId); // so that it ends in no click
    if (canvas.hasPointerCapture(move.pointerId)) canvas.scrollTo(scrollLeft + down.x - move.x, scrollTop + down.y - move.y);
  };
};

new ResizeObserver(() => {
  zoom = null;
  fitGraph();
}).observe(find('#graph'));

