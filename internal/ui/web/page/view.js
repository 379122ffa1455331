// What the user has chosen to look at. It is kept in the address, so a reload keeps it.

// node and run narrow the log; run also picks the timeline. scope is the graph's.
const view = { node: '', run: '', pane: '', scope: '' };

function readView() {
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const key of Object.keys(view)) view[key] = saved.get(key) ?? '';
}

function look(changes) {
  Object.assign(view, changes);
  const saved = String(new URLSearchParams(Object.entries(view).filter(([, value]) => value)));
  draw();
  if ('node' in changes || 'run' in changes) reveal();
  hurry();
  history.replaceState(null, '', location.search + (saved && `#${saved}`)); // last, as a browser may refuse a burst of these
}

// choose selects a service or task, or with '' none, in every pane.
function choose(node, run = '') {
  if (node && !fits(node)) finder.value = '';
  look({ node, run });
}

// chooseRun leaves the graph, which shows nothing of a run.
const chooseRun = run => look({ node: '', run, pane: view.pane === 'graph' ? '' : view.pane });

// reveal scrolls each pane to what is chosen.
function reveal() {
  for (const row of findAll('aside .chosen, .span.chosen')) row.scrollIntoView({ block: 'nearest' });
  revealInGraph();
}

// A wide window shows every pane, and a narrow one only one.
const narrow = matchMedia('(width < 700px)'), wide = matchMedia('(width >= 1100px)');

function shownPane() {
  if (narrow.matches) return view.pane || 'list';
  return ['graph', 'timeline'].includes(view.pane) ? view.pane : 'log';
}

// showPane brings a pane into view, if it isn't.
function showPane(pane, panel) {
  if (panel.checkVisibility()) return;
  look({ pane });
  reveal();
}

const showLog = () => showPane('log', find('#log'));

function drawPanes() {
  const pane = shownPane();
  document.body.dataset.pane = pane;
  for (const button of findAll('button[data-pane]')) put(button, { ariaPressed: String(button.dataset.pane === pane) });
  for (const button of findAll('.enlarge')) redraw(button, button.ariaPressed, () => icon(button.dataset.pane === pane ? 'shrink' : 'enlarge'));
}

for (const button of findAll('button[data-pane]')) {
  button.onclick = () => {
    look({ pane: wide.matches && button.dataset.pane === view.pane ? '' : button.dataset.pane });
    reveal();
  };
}

// A list is one stop for Tab, however long it is: only its current row's controls are stops.
function setCurrentRow(list) {
  const rows = findAll('.row:not([hidden])', list);
  const current = rows.find(row => row.contains(document.activeElement)) ?? rows.find(row => row.matches('.chosen')) ?? rows[0];
  for (const row of rows) for (const control of row.querySelectorAll('button, a')) put(control, { tabIndex: row === current ? 0 : -1 });
}

// rowAfter gives the row to which a key leads from another, if it is such a key.
function rowAfter(list, row, key) {
  const rows = findAll('.row:not([hidden])', list), at = rows.indexOf(row);
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 10, PageUp: at - 10, Home: 0, End: rows.length }[key];
  return rows[Math.min(Math.max(to, 0), rows.length - 1)];
}

// actAsList calls pick for a row that is clicked, or reached by an arrow key.
function actAsList(list, pick, opensLog) {
  list.addEventListener('click', event => {
    const row = event.target.closest('.row');
    if (!row || event.target.closest('a, .act')) return;
    row.querySelector('.name').focus({ preventScroll: true });
    pick(row);
    if (opensLog && narrow.matches) showLog();
  });
  list.addEventListener('keydown', event => {
    const row = rowAfter(list, event.target.closest('.row'), event.key);
    if (!row) return;
    event.preventDefault();
    row.querySelector('.name').focus();
    pick(row);
  });
  list.addEventListener('focusin', () => setCurrentRow(list));
}

