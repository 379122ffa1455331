// The dependency graph, in columns: what a node needs stands to its left.

const box = { height: 40, letter: 7.3, longestName: 24, padding: 22, leastWidth: 72 };
const gap = { column: 34, row: 14, margin: 14, passing: 4 };

// layOut gives each node a column, and each edge a waypoint in every column that
// it passes, so that no edge runs behind a box.
function layOut(nodes) {
  const places = new Map(nodes.map(node => [node.name, { node, before: [], next: [], height: box.height }]));
  const edges = nodes.flatMap(node => ['needs', 'after'].flatMap(kind =>
    (node[kind] ?? []).filter(name => places.has(name)).map(name => ({ kind, from: places.get(name), to: places.get(node.name) }))));
  const columnOf = place => {
    if (place.column === undefined) {
      place.column = 0; // which also ends a cycle
      place.column = Math.max(0, ...edges.filter(edge => edge.to === place).map(edge => columnOf(edge.from) + 1));
    }
    return place.column;
  };
  const columns = [];
  for (const place of places.values()) (columns[columnOf(place)] ??= []).push(place);
  for (const edge of edges) {
    edge.path = [edge.from];
    for (let column = edge.from.column + 1; column < edge.to.column; column++) {
      // Edges from one node share their waypoints, and so run as one until they part.
      let waypoint = (columns[column] ??= []).find(place => place.origin === edge.from && place.kind === edge.kind);
      if (!waypoint) columns[column].push(waypoint = { origin: edge.from, kind: edge.kind, before: [], next: [], height: gap.passing });
      edge.path.push(waypoint);
    }
    edge.path.push(edge.to);
    edge.path.slice(1).forEach((place, i) => {
      place.before.push(edge.path[i]);
      edge.path[i].next.push(place);
    });
  }
  return { places: [...places.values()], edges, ...position(columns.filter(Boolean)) };
}

// position orders each column by where its neighbours are, which undoes most crossings.
function position(columns) {
  const heightOf = column => column.reduce((sum, place) => sum + place.height + gap.row, -gap.row);
  const height = Math.max(...columns.map(heightOf)) + 2 * gap.margin;
  const stack = column => {
    let y = (height - heightOf(column)) / 2;
    for (const place of column) {
      place.y = y + place.height / 2;
      y += place.height + gap.row;
    }
  };
  columns.forEach(stack);
  for (const side of ['before', 'next', 'before']) {
    const pull = place => place[side].length ? place[side].reduce((sum, other) => sum + other.y, 0) / place[side].length : place.y;
    for (const column of side === 'before' ? columns : columns.toReversed()) stack(column.sort((a, b) => pull(a) - pull(b)));
  }
  let x = gap.margin;
  for (const column of columns) {
    const letters = Math.max(...column.map(place => place.node ? labelOf(place.node).length : 0));
    const width = Math.max(letters * box.letter + box.padding, box.leastWidth);
    for (const place of column) Object.assign(place, { x, width });
    x += width + gap.column;
  }
  return { width: x - gap.column + gap.margin, height };
}

const labelOf = ({ name }) => name.length > box.longestName ? `${name.slice(0, box.longestName - 1)}…` : name;

const isChosen = ({ from, to }) => from.node.name === chosen || to.node.name === chosen;

function drawEdge({ kind, from, to, path }) {
  let d = `M${from.x + from.width},${from.y}`;
  path.slice(1).forEach((place, i) => {
    const bend = place.x - gap.column / 2;
    d += place === to
      ? ` C${bend},${path[i].y} ${bend - 6},${place.y} ${place.x - 6},${place.y} h5 m-5,-3.5 l5,3.5 l-5,3.5`
      : ` C${bend},${path[i].y} ${bend},${place.y} ${place.x},${place.y} h${place.width}`;
  });
  return svg('path', { d, class: `link ${kind} ${isChosen({ from, to }) ? 'chosen' : ''}` });
}

function drawBox({ node, x, y, width }) {
  const attributes = {
    class: `box ${node.tone} ${node.name === chosen ? 'chosen' : ''}`, 'data-key': node.name,
    transform: `translate(${x + width / 2},${y})`, click: () => toggle(node.name),
  };
  return svg('g', attributes,
    svg('title', {}, `${node.kind} ${node.name}`),
    svg('rect', { x: -width / 2, y: -box.height / 2, width, height: box.height, rx: node.kind === 'service' ? 6 : box.height / 2 }),
    svg('text', { y: -2 }, labelOf(node)),
    svg('text', { y: 12 }, stateOf(node) || node.kind));
}

// How far the drawing may shrink before it scrolls, and grow.
const scale = { least: 0.7, most: 1.15 };

function drawGraph() {
  const earlier = node => [...node.needs ?? [], ...node.after ?? []];
  const needed = new Set(snapshot.nodes.flatMap(earlier));
  const nodes = snapshot.nodes.filter(node => node.kind === 'service' || needed.has(node.name) || earlier(node).length);
  redraw(find('#graph .drawing'), [chosen, nodes.map(node => [node.name, node.kind, node.needs, node.after, stateOf(node), node.tone])], () => {
    if (nodes.length === 0) return html('p', { class: 'empty' }, 'Nothing depends on anything.');
    const { places, edges, width, height } = layOut(nodes);
    const style = { minWidth: `${width * scale.least}px`, maxWidth: `${width * scale.most}px` };
    return svg('svg', { viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': 'The dependency graph', style },
      edges.sort((a, b) => isChosen(a) - isChosen(b)).map(drawEdge), places.map(drawBox));
  });
}

