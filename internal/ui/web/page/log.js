// The log. The server parses it; the document holds only its end, and earlier lines as
// they are scrolled to. In place of that it may hold the lines around a match.

const mostLines = 1000;
const scroller = find('#scroller'), lineList = find('#lines');

const scope = () => ({ source: view.node, run: view.run });

// A run's lines are numbered afresh when it ends, and its services' may come a moment later.
function scopeKey() {
  const end = runWithID(view.run)?.end;
  return JSON.stringify([scope(), end && now() - Date.parse(end) > 1500]);
}

// newestRun gives the id of the last run whose output belongs in the log.
const newestRun = () => view.run ? '' : view.node ? nodeNamed(view.node)?.run : snapshot.runs[0]?.id;

// What the lines in the document were asked for with. It is replaced when that
// changes, which tells an answer that is still on its way that it is too late.
let shown = {};

function resetLog() {
  shown = { key: scopeKey(), query: scope(), following: true, last: 0, top: 0, earlier: false, fetching: false, excerpt: null };
  drawLogControls();
}

function drawLogControls() {
  keepingFocus(() => {
    put(find('#paused'), { hidden: shown.following });
    write(find('#paused span'), shown.excerpt ? 'These are the lines around a match.' : 'Paused while you scroll.');
    for (const side of ['earlier', 'later']) put(find(`#${side}`), { hidden: !shown.excerpt?.[side] });
  });
}

// fetchLines returns null if another request is under way, or the log has been reset.
async function fetchLines(bound) {
  const asker = shown;
  if (asker.fetching) return null;
  asker.fetching = true;
  const reply = await request('GET', 'lines', { query: { ...asker.query, ...bound } }).finally(() => { asker.fetching = false; });
  return asker === shown ? reply : null;
}

function emptyLog() {
  const node = nodeNamed(view.node);
  if (node?.interactive) return `It needs a terminal: devctl run ${node.name}`;
  return node?.kind === 'task' && !view.run ? 'No output yet. Run it, here or in a terminal.' : 'No output yet.';
}

// updateLog adds new lines while following, and otherwise earlier ones near the top.
async function updateLog() {
  if (shown.key !== scopeKey() || shown.excerpt && shown.openedDuring !== newestRun()) resetLog();
  if (!shown.following) return extendLog();
  const reply = await fetchLines({ after: shown.last });
  if (!reply || !shown.following || wentUp()) return;
  if (shown.last === 0 || reply.more) {
    lineList.replaceChildren();
    lineList.className = shown.query.source && 'single';
    lineList.dataset.empty = emptyLog();
    shown.earlier = reply.more;
  }
  if (reply.lines.length === 0) return;
  for (const { replaces } of reply.lines) if (replaces) lineList.querySelector(`[data-first="${replaces}"]`)?.remove();
  lineList.append(...reply.lines.map(drawLine));
  for (let excess = lineList.childElementCount - mostLines; excess > 0; excess--) {
    lineList.firstChild.remove();
    shown.earlier = true;
  }
  shown.last = reply.lines.at(-1).id;
  scrollToEnd();
}

const atEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;

// Only going up is a wish to stop following: the end also moves when a size changes.
const wentUp = () => scroller.scrollTop < shown.top && !atEnd();

function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
  shown.top = scroller.scrollTop;
}

async function extendLog() {
  if (!shown.earlier || scroller.scrollTop > scroller.clientHeight) return;
  const reply = await fetchLines({ before: lineList.firstChild.dataset.id });
  if (!reply) return;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  lineList.prepend(...reply.lines.map(drawLine));
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
  shown.earlier = reply.more;
}

// openAround shows a line that is on disk among its neighbours.
async function openAround({ source, place }, isMatch) {
  const asker = shown = { ...shown, following: false, earlier: false, excerpt: shown.excerpt ?? {}, openedDuring: newestRun() };
  const excerpt = await attempt(request('GET', 'around', { query: { source, place, search: searcher.value } }));
  if (asker !== shown) return;
  if (!excerpt) return follow();
  shown.excerpt = excerpt;
  lineList.className = shown.query.source && 'single';
  lineList.replaceChildren(...excerpt.lines.map(drawLine));
  drawLogControls();
  const line = lineList.children[excerpt.at - 1];
  line.classList.toggle('chosen', isMatch);
  scroller.scrollTop += line.getBoundingClientRect().top - scroller.getBoundingClientRect().top - scroller.clientHeight / 2 + 10;
}

function follow() {
  resetLog();
  hurry();
}

// drawSpans marks what is being searched for, which may run across spans.
function drawSpans(spans) {
  const whole = spans.map(span => span.text).join('');
  const matches = found.pattern ? [...whole.matchAll(found.pattern)].map(match => [match.index, match.index + match[0].length]) : [];
  let at = 0;
  return spans.map(span => {
    const end = at + span.text.length, parts = [];
    for (const [from, to] of matches) {
      if (to <= at || from >= end) continue;
      const first = Math.max(from, at), last = Math.min(to, end);
      parts.push(whole.slice(at, first), html('mark', {}, whole.slice(first, last)));
      at = last;
    }
    parts.push(whole.slice(at, end));
    at = end;
    return html('span', { style: styleOf(span) }, parts);
  });
}

const sourceStyles = ['6', '5', '4', '3', '2', '13'].map(colour => styleOf({ colour }));

function lineParts(line) {
  const place = snapshot.nodes.findIndex(node => node.name === line.source);
  const label = Object.hasOwn(snapshot.labels, line.source) ? snapshot.labels[line.source] : line.source;
  return [
    html('time', { title: line.time }, clock.format(Date.parse(line.time))),
    html('span', { class: 'source', title: line.source, style: sourceStyles[place % sourceStyles.length] ?? {} }, label),
    html('span', { class: classes('text', line.notice && 'notice') }, drawSpans(line.spans ?? [])),
  ];
}

const drawLine = line => html('div', { class: 'line', 'data-id': line.id, 'data-first': line.replaces ?? line.id }, lineParts(line));

function drawLogLabels() {
  const width = `${Math.max(6, ...Object.values(snapshot.labels).map(label => [...label].length))}ch`;
  if (find('#log').style.getPropertyValue('--label') !== width) find('#log').style.setProperty('--label', width);
}

lineList.onclick = ({ target }) => {
  if (target.matches('.source') && nodeNamed(target.title)) choose(target.title, view.run);
};
find('#follow').onclick = follow;
find('#earlier').onclick = () => openAround(shown.excerpt.lines[0], false);
find('#later').onclick = () => openAround(shown.excerpt.lines.at(-1), false);

scroller.addEventListener('scroll', () => {
  if (!shown.last || shown.excerpt) return; // with no last, these are still another scope's lines
  shown.following = atEnd() || shown.following && !wentUp();
  drawLogControls();
});

// A pane that was hidden has lost its place, which is no wish to stop following.
let scrollerHeight = 0;
const resizes = new ResizeObserver(() => {
  if (shown.following && (scrollerHeight === 0 || !wentUp())) scrollToEnd();
  scrollerHeight = scroller.clientHeight;
});
resizes.observe(scroller);
resizes.observe(lineList);

