// Polling, and what belongs to the page as a whole. A poll never overlaps the
// last, so a slow page asks less often; an open stream would instead use up one of
// the few connections that a browser allows for all of its tabs.

const pollEvery = 250;
let outage = '', refusal = '';

function drawProblems() {
  const problems = [outage, refusal, ...snapshot.problems ?? []].filter(Boolean);
  redraw(find('#problems'), problems, () => problems.map(text => html('p', {}, text)));
  document.body.classList.toggle('offline', outage !== '');
}

function drawHeader() {
  const { instance, profile, proxy } = snapshot, project = instance.project || 'devctl';
  const services = snapshot.nodes.filter(node => node.kind === 'service');
  const [up, failing] = ['good', 'bad'].map(tone => services.filter(node => node.tone === tone).length);
  const tally = services.length ? `${failing ? `${failing} failing · ` : ''}${up} of ${services.length} up` : '';
  const facts = [`instance ${instance.name}`, instance.label !== instance.name && instance.label && `label ${instance.label}`, `slot ${instance.slot}`, profile && `profile ${profile}`, proxy && 'proxy '].filter(Boolean).join(' · ');
  document.title = [project, tally].filter(Boolean).join(': ');
  write(find('#project'), project);
  redraw(find('#facts'), [facts, proxy], () => [facts, proxy && address(proxy)]);
  write(find('#tally'), tally);
  find('#tally').className = failing ? 'bad' : up ? 'good' : 'idle';
  find('#start-all').disabled = services.length === 0;
  find('#restart-all').disabled = !services.some(node => node.active);
  find('#stop-all').disabled = !services.some(node => node.active || node.state === 'waiting');
}

function draw() {
  drawHeader();
  drawNodes(find('#services'), 'service');
  drawNodes(find('#tasks'), 'task');
  drawActivity();
  drawGraph();
  drawTimeline();
  drawSources();
}

// attempt shows why something that the user asked for could not be done.
async function attempt(promise) {
  refusal = await promise.then(() => '', error => error.message);
  drawProblems();
}

const begin = body => attempt(request('POST', 'operations', body));
const cancel = id => attempt(request('DELETE', `operations/${id}`));
const toggle = name => choose(name === chosen ? '' : name);

function choose(name) {
  chosen = name;
  draw();
  reloadLog();
}

function reloadLog() {
  resetLog();
  attempt(updateLog());
}

async function poll() {
  try {
    snapshot = await request('GET', 'state');
    if (chosen && !snapshot.nodes.some(node => node.name === chosen)) choose('');
    draw();
    askToConfirm();
    await updateLog();
    outage = '';
  } catch (error) {
    outage = error.message;
  }
  if (outage === refusal) refusal = '';
  drawProblems();
  setTimeout(poll, outage || document.hidden ? 8 * pollEvery : pollEvery);
}

find('#start-all').onclick = () => begin({ verb: 'start' });
find('#restart-all').onclick = async () => await ask('Restart every service?', 'Restart') && begin({ verb: 'restart' });
find('#stop-all').onclick = async () => await ask('Stop every service?', 'Stop') && begin({ verb: 'stop' });
find('#source').onchange = event => choose(event.target.value);
find('#search').oninput = find('#follow').onclick = reloadLog;

const root = document.documentElement;
root.dataset.theme = sessionStorage.getItem('theme') ?? '';
find('#theme').onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  sessionStorage.setItem('theme', root.dataset.theme = dark ? 'light' : 'dark');
};

addEventListener('keydown', event => {
  if (event.key !== '/' || event.target.matches('input')) return;
  event.preventDefault();
  find('#search').select();
});

resetLog();
poll();
