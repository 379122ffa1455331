// The lists of services, tasks and runs, and what is said of the one that is chosen.

const finder = find('#find'), nodeList = find('#nodes .list'), runList = find('#runs .list');

const fits = name => finder.value.toLowerCase().split(/\s+/).every(word => name.toLowerCase().includes(word));

const stateOf = node => node.state === 'running' && node.health === 'unhealthy' ? node.health : node.state;
const looksOf = node => classes(node.tone, node.stale && 'stale', node.state === 'waiting' && 'waiting');
const tagsOf = node => [node.stale && ['busy', 'stale'], node.lazy && ['idle', 'lazy']].filter(Boolean);

function addresses(service) {
  const link = service.browser_url;
  const others = Object.entries(service.ports ?? {}).filter(([, port]) => !link || !link.endsWith(`:${port}`));
  return [link && address(link), others.map(([name, port]) => html('span', {}, `${name} ${port || 'auto'}`))];
}

const figures = service => sentence(
  service.health,
  service.start && `up ${elapsed(service.start)}`,
  service.memory && `CPU ${Math.round(service.cpu)}%`,
  service.memory && size(service.memory),
  service.restarts && count(service.restarts, 'restart'),
  service.pid && `pid ${service.pid}`);

function timesOf(task) {
  if (!task.start || task.state === 'disabled') return task.interactive ? 'needs a terminal' : '';
  const took = ['done', 'failed', 'running'].includes(task.state) && elapsed(task.start, task.end);
  return sentence(took, task.end && ago(task.end));
}

function nodeRow(name) {
  const control = slot => html('button', { class: `act icon ${slot}`, click: () => controlsOf(nodeNamed(name))[slot].act() });
  return html('li', {},
    html('button', { class: 'name' }, name), html('span', { class: 'actions' }, control('go'), control('halt')),
    html('div', { class: 'details' }, ['state', 'tags', 'link', 'figures'].map(part => html('span', { class: part }))),
    html('div', { class: 'remarks' }));
}

function drawNodeRow(row, node) {
  const part = name => row.querySelector(`.${name}`), chosen = node.name === view.node;
  put(row, { className: classes('row', looksOf(node), chosen && 'chosen'), hidden: !fits(node.name) });
  put(part('name'), { ariaCurrent: String(chosen), title: node.description });
  write(part('state'), stateOf(node));
  redraw(part('tags'), tagsOf(node), () => tagsOf(node).map(chip));
  redraw(part('link'), node.browser_url ?? '', () => node.browser_url && address(node.browser_url));
  write(part('figures'), node.kind === 'task'
    ? timesOf(node) || node.description
    : sentence(node.memory && size(node.memory), node.restarts && count(node.restarts, 'restart')));
  write(part('remarks'), node.tone === 'bad' || node.kind === 'task' || !node.stale ? node.remarks?.join('\n') : '');
  for (const [slot, control] of Object.entries(controlsOf(node))) {
    redraw(part(slot), control.icon, () => icon(control.icon));
    put(part(slot), { ariaLabel: `${control.label} ${node.name}`, title: control.label });
    enable(part(slot), control.usable);
  }
}

function drawNodes() {
  for (const kind of ['service', 'task']) {
    const nodes = snapshot.nodes.filter(node => node.kind === kind), section = find(`#${kind}s`);
    keep(section.querySelector('ul'), nodes.map(node => node.name), nodeRow).forEach((row, i) => drawNodeRow(row, nodes[i]));
    put(section, { hidden: !nodes.some(node => fits(node.name)) });
  }
  const finding = finder.value.trim() !== '';
  put(find('#everything .row'), { className: classes('row', !view.node && !view.run && 'chosen'), hidden: finding });
  put(find('#nodes .empty'), { hidden: !finding || Boolean(nodeList.querySelector('.row:not([hidden])')) });
  setCurrentRow(nodeList);
}

actAsList(nodeList, row => choose(row.dataset.key), true);

finder.oninput = () => {
  draw();
  reveal();
};
finder.onkeydown = event => {
  const rows = findAll('.row:not([hidden])', nodeList), chosen = rows.find(row => row.matches('.chosen'));
  const row = event.key === 'Enter'
    ? rows.find(row => row.dataset.key === finder.value.trim()) ?? chosen ?? rows[0]
    : event.key.startsWith('Arrow') && rowAfter(nodeList, chosen, event.key);
  if (!row) return;
  event.preventDefault();
  choose(row.dataset.key);
  if (event.key === 'Enter') row.querySelector('.name').focus();
};

const runRow = id => html('li', {},
  html('button', { class: 'name' }),
  html('span', { class: 'actions' }, html('button', { class: 'act icon', title: 'Cancel', click: () => cancel(runWithID(id)) }, icon('stop'))),
  html('div', { class: 'details' }, html('span', { class: 'state' }), html('span', { class: 'figures' })));

function drawRuns() {
  keep(runList.querySelector('ul'), snapshot.runs.map(run => run.id), runRow).forEach((row, i) => {
    const run = snapshot.runs[i], part = name => row.querySelector(`.${name}`);
    put(row, { className: classes('row', run.tone, run.id === view.run && 'chosen') });
    put(part('name'), { ariaCurrent: String(run.id === view.run) });
    write(part('name'), run.title);
    write(part('state'), run.state);
    write(part('figures'), sentence(elapsed(run.start, run.end), startOf(run), run.warnings && count(run.warnings.length, 'warning')));
    put(part('act'), { hidden: !canCancel(run), ariaLabel: `Cancel ${run.title}` });
    enable(part('act'), true);
  });
  put(find('#runs .empty'), { hidden: snapshot.runs.length > 0 });
  setCurrentRow(runList);
}

const day = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });

function startOf(run) {
  const start = Date.parse(run.start);
  return `${day.format(start) === day.format(now()) ? '' : `${day.format(start)} `}${clock.format(start)}`;
}

actAsList(runList, row => chooseRun(row.dataset.key), true);

// drawResult fills the footer, which is in view at every width.
function drawResult() {
  const run = runWithID(snapshot.latest), part = name => find(`#result .${name}`);
  put(find('#refusal'), { hidden: !refusal || refusal === outage });
  write(find('#refusal span'), refusal);
  put(find('#result'), { className: run?.tone ?? 'idle' });
  put(part('name'), { hidden: !run });
  write(part('name'), run?.title);
  write(part('state'), run && sentence(`${run.state} ${run.end ? 'in' : 'for'} ${elapsed(run.start, run.end)}`, run.end && ago(run.end)));
  write(part('detail'), run ? run.detail : 'Nothing has run yet.');
  put(part('act'), { hidden: !canCancel(run) });
  enable(part('act'), true);
  redraw(find('#warnings'), run?.warnings ?? [], () => run?.warnings?.map(text => html('p', {}, `warning: ${text}`)));
}

find('#result .name').onclick = () => {
  chooseRun(snapshot.latest);
  showLog();
};
find('#result .act').onclick = () => cancel(runWithID(snapshot.latest));

// mostLinks bounds the names under "needs" and "needed by". The graph has the rest.
const mostLinks = 6;

function links(label, names) {
  if (names.length === 0) return null;
  const link = name => html('button', { class: 'link', click: () => choose(name) }, name);
  const more = html('button', { class: 'link', click: showNeighbours }, `${names.length - mostLinks} more`);
  return html('span', { class: 'links' }, html('span', {}, label), names.slice(0, mostLinks).map(link), names.length > mostLinks && more);
}

// drawAbout describes the chosen node or run, above its output.
function drawAbout() {
  const node = nodeNamed(view.node), run = runWithID(view.run), about = find('#about');
  write(find('#subject'), [node?.name, run?.title].filter(Boolean).join(' in ') || 'All output');
  put(about, { hidden: !node && !run, className: (node ?? run)?.tone ?? '' });
  const [facts, relations, remarks] = keep(about, ['facts', 'relations', 'remarks'], part => html('div', { class: part }));
  const [description, numbers, places] = keep(facts, ['description', 'numbers', 'places'], part => html('span', { class: part }));
  if (!node && !run) return;
  const needs = (node?.needs ?? []).filter(nodeNamed);
  const neededBy = node ? snapshot.nodes.filter(other => other.needs?.includes(node.name)).map(other => other.name) : [];
  write(description, node?.description);
  write(numbers, !node ? sentence(run.state, elapsed(run.start, run.end), `began ${startOf(run)}`)
    : sentence(node.state, node.stale && 'stale', node.kind === 'service' ? figures(node) : timesOf(node)));
  redraw(places, [node?.browser_url, node?.ports], () => node && addresses(node));
  redraw(relations, [needs, neededBy, node?.run], () => [
    node?.run && html('button', { class: 'link', click: () => chooseRun(node.run) }, 'Its last run'), links('needs', needs), links('needed by', neededBy),
  ]);
  write(remarks, (node ? node.remarks ?? [] : [run.detail, ...run.warnings ?? []]).filter(Boolean).join('\n'));
}

