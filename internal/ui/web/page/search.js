// Searching the log on disk. The matches are listed above the log, and never in its place,
// so a search that is left open hides no new output.

const searcher = find('#search'), matchList = find('#matches');
const typingPause = 150;

// The search that the list shows. after is the last line that had arrived when it began.
let found = {};

function startSearch() {
  found.stop?.abort();
  clearTimeout(found.timer);
  const text = searcher.value;
  found = text ? { key: scopeKey(), text, pattern: new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'giu'), stop: new AbortController() } : {};
  keepingFocus(() => put(find('#found'), { hidden: !text }));
  matchList.replaceChildren();
  write(find('#count'), 'Searching…');
  if (text) found.timer = setTimeout(runSearch, typingPause, found);
}

function closeSearch() {
  searcher.value = '';
  startSearch();
  follow();
}

async function runSearch(search) {
  const began = performance.now(), options = { query: { ...scope(), search: search.text }, signal: search.stop.signal };
  search.restsUntil = Infinity;
  try {
    search.after = (await request('GET', 'lines', options)).lines.at(-1)?.id ?? 0;
    const matches = await request('GET', 'search', options);
    if (search === found) drawMatches(matches);
  } catch (error) {
    if (search === found) write(find('#count'), error.message);
  }
  search.restsUntil = performance.now() + Math.max(1000, 5 * (performance.now() - began));
}

// updateSearch searches again when a new line matches, but spends little of the time on that.
async function updateSearch() {
  const search = found;
  if (search.text && search.key !== scopeKey()) return startSearch();
  if (!(performance.now() > search.restsUntil)) return;
  const reply = await request('GET', 'lines', { query: { ...scope(), search: search.text, after: search.after ?? 0 } });
  if (reply.lines.length > 0 && search === found) runSearch(search);
}

const keyOfMatch = line => `${line.place} ${line.source}`;

function drawMatches({ lines, total }) {
  const where = view.node || view.run ? ` in ${find('#subject').textContent}` : '';
  write(find('#count'), sentence(`${count(total, 'match', 'matches')}${where}`, total > lines.length && `the last ${lines.length} are listed`));
  const wasAtEnd = matchList.scrollHeight - matchList.scrollTop - matchList.clientHeight < 8;
  found.lines = new Map(lines.map(line => [keyOfMatch(line), line]));
  matchList.classList.toggle('single', view.node !== '');
  keepingFocus(() => keep(matchList, [...found.lines.keys()], key =>
    html('li', { class: 'row' }, html('button', { class: 'name line' }, lineParts(found.lines.get(key))))));
  setCurrentRow(matchList);
  if (wasAtEnd && !matchList.querySelector('.chosen')) matchList.scrollTop = matchList.scrollHeight;
}

function openMatch(row) {
  matchList.querySelector('.chosen')?.classList.remove('chosen');
  row.classList.add('chosen');
  row.scrollIntoView({ block: 'nearest' });
  setCurrentRow(matchList);
  openAround(found.lines.get(row.dataset.key), true);
}

actAsList(matchList, openMatch, false);

searcher.oninput = () => searcher.value ? startSearch() : closeSearch();

// Enter opens the last match, and then each earlier one. With Shift it goes the other way.
searcher.onkeydown = event => {
  const key = event.key === 'Enter' ? event.shiftKey ? 'ArrowDown' : 'ArrowUp' : event.key;
  if (key !== 'ArrowUp' && key !== 'ArrowDown') return;
  const chosen = matchList.querySelector('.chosen'), row = chosen ? rowAfter(matchList, chosen, key) : matchList.lastElementChild;
  event.preventDefault();
  if (row) openMatch(row);
};

