// Polling, and what belongs to the page as a whole. A poll never overlaps the
// last, so a slow page asks less often; an open stream would instead use up one of
// the few connections that a browser allows for all of its tabs.

const listsStacks = allStacks && !stackID;
const pollEvery = listsStacks ? 1500 : 250, restingPollEvery = 2000, eagerPollEvery = 80;

// A server that is suspended refuses nothing: it only keeps a request waiting. The wait is
// counted in ticks, so that a page that was itself held up doesn't blame the server. The
// list of stacks may wait a while for a supervisor.
const tick = 500, patientTicks = listsStacks ? 10 : 6;

function headingOfStack() {
  const { instance, branch, profile, proxy, tally } = snapshot;
  const facts = sentence(branch, instance.name !== 'default' && `instance ${instance.name}`,
    instance.label && instance.label !== instance.name && `label ${instance.label}`, instance.slot && `slot ${instance.slot}`, profile && `profile ${profile}`);
  return { name: instance.project || 'devctl', facts: [facts], proxy, parts: tallyParts(tally) };
}

const iconColours = { good: '#1f9d55', busy: '#d99a1c', bad: '#e0414b', idle: '#8a93a1' };

// chipToFind makes a count into a button, which chooses each of the counted services in turn.
function chipToFind([tone, text, counted]) {
  const click = () => {
    const names = snapshot.nodes.filter(node => node.kind === 'service' && counted(node)).map(node => node.name);
    choose(names[(names.indexOf(view.node) + 1) % names.length] ?? '');
  };
  return html('button', { class: `chip ${tone}`, title: 'Go to the next one', click }, text);
}

function drawHeader() {
  const heading = stacks ? headingOfStacks() : snapshot.time ? headingOfStack() : { name: 'devctl', facts: [], parts: [] };
  const { name, facts, proxy } = heading, parts = outage ? [['bad', 'Not connected']] : heading.parts;
  const summary = sentence(...parts.map(([, text]) => text)), failed = runWithID(snapshot.latest)?.state === 'failed';
  put(document, { title: outage ? `${summary}: ${name}` : [name, sentence(failed && 'run failed', summary)].filter(Boolean).join(': ') });
  write(find('#project'), name);
  redraw(find('#facts'), [facts, proxy], () => [facts, proxy && address(proxy, `proxy ${proxy.replace('http://', '')}`)]);
  redraw(find('#tally'), parts, () => parts.map(part => part[2] ? chipToFind(part) : chip(part)));
  const colour = iconColours[outage ? 'idle' : failed ? 'bad' : parts[0]?.[0] ?? 'idle'];
  const picture = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="6" fill="${colour}"/></svg>`;
  put(find('link[rel=icon]'), { href: `data:image/svg+xml,${encodeURIComponent(picture)}` });
}

function draw() {
  keepingFocus(() => {
    const problems = [outage, ...snapshot.problems].filter(Boolean);
    redraw(find('#problems'), problems, () => problems.map(text => html('p', {}, text)));
    document.body.classList.toggle('offline', outage !== '');
    drawHeader();
    if (stacks) drawStacks();
    if (!snapshot.time) return;
    for (const part of [drawPanes, drawControls, drawNodes, drawRuns, drawResult, drawAbout, drawGraph, drawTimeline, drawLogLabels]) part();
  });
}

async function updateStack() {
  const first = !snapshot.time, { run } = view;
  snapshot = await request('GET', 'state', { query: { run } });
  snapshot.timeline.run = run;
  for (const part of findAll('#stack, #tabs, footer')) put(part, { hidden: false });
  if (view.node && !nodeNamed(view.node) && snapshot.problems.length === 0) look({ node: '' });
  if (view.run && !runWithID(view.run)) look({ run: '' });
  draw();
  if (first) reveal();
  askToConfirm();
  await Promise.all([updateLog(), updateSearch()]);
}

async function updateStacks() {
  stacks = await request('GET', 'stacks');
  draw();
}

function setOutage(reason) {
  if (reason === outage) return;
  outage = reason;
  draw();
}

// hurry has the next poll begin now, or as soon as the one in progress ends.
let hurry = () => {};

// What a click has just begun is asked about as often as the server can have news of it.
function pollPause() {
  if (outage || document.hidden) return restingPollEvery;
  return performance.now() < eagerUntil ? eagerPollEvery : pollEvery;
}

async function poll() {
  for (;;) {
    const hurried = new Promise(resolve => { hurry = resolve; });
    let ticks = 0;
    const silence = setInterval(() => ++ticks === patientTicks && setOutage(goneMessage), tick);
    setOutage(await (listsStacks ? updateStacks() : updateStack()).then(() => '', error => error.message));
    clearInterval(silence);
    await Promise.race([hurried, new Promise(resolve => setTimeout(resolve, pollPause()))]);
  }
}

const root = document.documentElement;
root.dataset.theme = sessionStorage.getItem('theme') ?? '';
find('#theme').onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  sessionStorage.setItem('theme', root.dataset.theme = dark ? 'light' : 'dark');
};

// The keys work from any control, but for one in which they would be typed.
addEventListener('keydown', event => {
  if (dialog.open || !snapshot.time || event.ctrlKey && !event.altKey || event.metaKey) return;
  const typing = event.target === searcher || event.target === finder;
  if (event.key === '/' && event.target !== searcher) {
    showLog();
    searcher.focus();
    searcher.select();
  } else if (event.key === 'f' && !typing) {
    showPane('list', finder);
    finder.focus();
    finder.select();
  } else if (event.key === 'Escape' && !(typing && event.target.value)) {
    if (found.text) closeSearch();
    else if (shownPane() !== 'log' && wide.matches) look({ pane: '' });
    else choose('');
  } else {
    return;
  }
  event.preventDefault();
});

addEventListener('hashchange', () => {
  readView();
  look(view);
});
document.addEventListener('visibilitychange', () => hurry());
narrow.onchange = wide.onchange = () => {
  draw();
  reveal();
};

put(find('#home'), { href: pageOf(''), hidden: !allStacks || listsStacks });
put(find('#stacks'), { hidden: !listsStacks });
readView();
poll();
