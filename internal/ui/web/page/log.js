// The log. The server searches and parses it; the document holds only its end,
// and earlier lines as they are scrolled to.

const mostLines = 1000;
const scroller = find('#scroller'), lineList = find('#lines');

// What the lines in the document were asked for with. It is replaced when that
// changes, which tells an answer that is still on its way that it is too late.
let view;

function resetLog() {
  const search = find('#search').value;
  view = {
    query: { source: chosen, search }, following: true, last: 0, top: 0, earlier: false, fetching: false,
    pattern: search && new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'giu'),
  };
  find('#follow').hidden = true;
}

// fetchLines returns null if another request is under way, or the view has changed.
async function fetchLines(bound) {
  const asker = view;
  if (asker.fetching) return null;
  asker.fetching = true;
  const reply = await request('GET', `lines?${new URLSearchParams({ ...asker.query, ...bound })}`).finally(() => { asker.fetching = false; });
  return asker === view ? reply : null;
}

// updateLog adds new lines while following, and otherwise earlier ones near the top.
async function updateLog() {
  if (!view.following) return extendLog();
  const reply = await fetchLines({ after: view.last });
  if (!reply || !view.following || wentUp()) return;
  const { source, search } = view.query, fresh = view.last === 0 || reply.more;
  write(find('#count'), search && `${reply.total} matching line${reply.total === 1 ? '' : 's'}`);
  if (fresh) {
    lineList.replaceChildren();
    lineList.className = source && 'single';
    lineList.dataset.empty = search ? 'No line matches.' : 'No output yet.';
    view.earlier = reply.more;
  }
  if (reply.lines.length === 0) return;
  for (const { replaces } of reply.lines) if (replaces) lineList.querySelector(`[data-id="${replaces}"]`)?.remove();
  lineList.append(...reply.lines.map(drawLine));
  for (let excess = lineList.childElementCount - mostLines; excess > 0; excess--) {
    lineList.firstChild.remove();
    view.earlier = true;
  }
  view.last = reply.lines.at(-1).id;
  scrollToEnd();
}

const atEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;

// Only going up is a wish to stop following: the end also moves when a size changes.
const wentUp = () => scroller.scrollTop < view.top && !atEnd();

function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
  view.top = scroller.scrollTop;
}

async function extendLog() {
  if (!view.earlier || scroller.scrollTop > scroller.clientHeight) return;
  const reply = await fetchLines({ before: lineList.firstChild.dataset.id });
  if (!reply) return;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  lineList.prepend(...reply.lines.map(drawLine));
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
  view.earlier = reply.more;
}

function colourOf(colour) {
  if (colour === undefined || colour.startsWith('#')) return colour;
  const n = Number(colour);
  if (n < 16) return `var(--c${n})`;
  const cube = digit => digit % 6 && 55 + 40 * (digit % 6);
  const levels = n < 232 ? [36, 6, 1].map(step => cube(Math.floor((n - 16) / step))) : Array(3).fill(8 + 10 * (n - 232));
  return `rgb(${levels})`;
}

function styleOf(span) {
  let color = colourOf(span.colour), backgroundColor = colourOf(span.background);
  if (span.inverse) [color, backgroundColor] = [backgroundColor ?? 'var(--panel)', color ?? 'var(--text)'];
  // The sixteen are tuned to stand out from the panel, not from each other.
  else if (backgroundColor?.startsWith('var') && (color ?? 'var').startsWith('var')) color = 'var(--panel)';
  return {
    color, backgroundColor, fontWeight: span.bold && 'bold', fontStyle: span.italic && 'italic',
    textDecoration: span.underline && 'underline', opacity: span.dim && 0.65,
  };
}

// drawSpans marks the matches, which may run across spans.
function drawSpans(spans) {
  const whole = spans.map(span => span.text).join('');
  const matches = view.pattern ? [...whole.matchAll(view.pattern)].map(match => [match.index, match.index + match[0].length]) : [];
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

const sourceColours = [6, 5, 4, 3, 2, 13];
const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });

function drawLine(line) {
  const place = snapshot.nodes.findIndex(node => node.name === line.source);
  const color = place < 0 ? 'var(--quiet)' : `var(--c${sourceColours[place % sourceColours.length]})`;
  return html('div', { class: line.notice ? 'line notice' : 'line', 'data-id': line.id },
    html('time', { title: line.time }, clock.format(Date.parse(line.time))),
    html('span', { class: 'source', style: { color } }, line.source),
    html('span', { class: 'text' }, drawSpans(line.spans ?? [])));
}

function drawSources() {
  const names = snapshot.nodes.map(node => node.name);
  redraw(find('#source'), names, () => [html('option', { value: '' }, 'All'), ...names.map(name => html('option', { value: name }, name))]);
  find('#source').value = chosen;
  const speakers = snapshot.nodes.filter(node => node.state);
  lineList.style.setProperty('--label', `${Math.min(Math.max(6, ...speakers.map(node => node.name.length)), 18)}ch`);
}

scroller.addEventListener('scroll', () => {
  if (view.last === 0) return; // these are still the last view's lines
  view.following = atEnd() || view.following && !wentUp();
  find('#follow').hidden = view.following;
});

const resizes = new ResizeObserver(() => view.following && !wentUp() && scrollToEnd());
resizes.observe(scroller);
resizes.observe(lineList);

