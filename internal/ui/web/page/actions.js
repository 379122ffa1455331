// Starting and cancelling operations, and the questions on the way.

// A double click, or a key that is held down, does a thing once. A control that can't be
// used stays focusable, so that the focus survives what it began.
addEventListener('click', event => {
  const control = event.target.closest('button, .box, dialog');
  if (control && (control.ariaDisabled === 'true' || event.detail > 1 && !control.matches('[data-repeat]'))) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
addEventListener('mousedown', event => event.detail > 1 && dialog.open && !event.target.matches('input:focus') && event.preventDefault(), true);
addEventListener('keydown', event => event.repeat && event.key === 'Enter' && event.preventDefault(), true);

const enable = (button, usable) => put(button, { ariaDisabled: String(!usable || outage !== '') });

let refusal = '', eagerUntil = 0;

// attempt shows why something that the user asked for could not be done.
async function attempt(promise) {
  refusal = '';
  const result = await promise.catch(error => void (refusal = error.message));
  eagerUntil = performance.now() + 1000;
  draw();
  hurry();
  return result;
}

// The requests that have just been made, by verb and name. Each holds its control until a
// snapshot shows its operation, and for long enough to outlast a second tap.
const justBegun = new Map(), holdFor = 400;

function isHeld(...key) {
  const begun = justBegun.get(String(key));
  return Boolean(begun) && (performance.now() < begun.until || !snapshot.runs.some(run => run.operation >= begun.id));
}

// slot is 'go' or 'halt': which of a row's two controls made the request.
async function begin(slot, body) {
  const key = String([slot, body.name ?? '']), begun = { until: performance.now() + holdFor };
  justBegun.set(key, begun);
  follow();
  draw();
  const reply = await attempt(request('POST', 'operations', { body }));
  if (reply) begun.id = reply.id;
  else justBegun.delete(key);
}

const cancel = run => attempt(request('DELETE', `operations/${run.operation}`));
const canCancel = run => Boolean(run?.operation) && run.state === 'running';
const underWay = name => snapshot.runs.find(run => canCancel(run) && run.name === name);

// controlsOf gives a node's two controls. Each keeps its place and its direction, so what
// undoes an action never appears under the pointer that began it.
function controlsOf(node) {
  const { name } = node, run = underWay(name), free = !run && !isHeld('go', name) && node.state !== 'disabled';
  if (node.kind === 'task') {
    return {
      go: { label: 'Run', icon: 'start', usable: free && !node.interactive, act: () => runTask(node) },
      halt: { label: 'Cancel', icon: 'stop', usable: run, act: () => cancel(run) },
    };
  }
  const verb = node.active ? 'restart' : 'start', stoppable = node.active || node.state === 'waiting' && node.browser_url;
  return {
    go: { label: node.active ? 'Restart' : 'Start', icon: verb, usable: free, act: () => begin('go', { verb, name }) },
    halt: stoppable || !run
      ? { label: 'Stop', icon: 'stop', usable: stoppable && !isHeld('halt', name) && node.state !== 'stopping', act: () => stopService(name, run) }
      : { label: 'Cancel', icon: 'stop', usable: true, act: () => cancel(run) },
  };
}

// stopService first gives up any wait for it, which would otherwise end as a failure.
function stopService(name, starting) {
  if (starting) cancel(starting);
  begin('halt', { verb: 'stop', name });
}

// A param that is left as it was offered is not given, so its variable or default applies.
const offered = param => param.env ? '' : param.default;

async function runTask(task) {
  const params = task.params ?? [];
  const answers = params.length ? await ask(`Run ${task.name}`, 'Run', params) : [];
  if (!answers) return;
  closeSearch();
  choose(task.name);
  const given = params.map((param, i) => [param.name, answers[i]]).filter(([, value], i) => value !== offered(params[i]));
  begin('go', { verb: 'run', name: task.name, params: Object.fromEntries(given) });
}

function field(param) {
  const value = offered(param), required = Boolean(param.required && !param.env);
  const unset = param.matrix ? 'all' : param.env ? `$${param.env}` : '';
  if (!param.choices) {
    return html('input', { name: param.name, value, required, placeholder: unset, spellcheck: 'false', ...param.secret && { type: 'password', autocomplete: 'off' } });
  }
  return html('select', { name: param.name, required },
    !param.choices.includes(value) && html('option', { value }, unset || value),
    param.choices.map(choice => html('option', { value: choice, selected: choice === value }, choice)));
}

const dialog = find('#question');

// ask resolves to the params' values, or to null if the user backs out.
function ask(title, yes, params = []) {
  const fields = params.map(field);
  write(find('#question h2'), title);
  write(find('#question .primary'), yes);
  find('#question .fields').replaceChildren(...params.map((param, i) =>
    html('label', {}, param.name, fields[i], param.description && html('span', { class: 'quiet' }, param.description))));
  dialog.returnValue = '';
  dialog.showModal();
  if (fields.length === 0) find('#question [value=no]').focus(); // an Enter that was meant for something else is no yes
  return new Promise(resolve => {
    dialog.onclose = () => {
      dialog.onclose = null;
      resolve(dialog.returnValue === 'yes' ? fields.map(input => input.value) : null);
    };
  });
}

// The operations' questions that have been put, and the one that is on the screen.
const asked = new Set();
let asking;

async function askToConfirm() {
  if (asking && !snapshot.runs.some(run => run.question?.id === asking)) dialog.close('elsewhere');
  const run = snapshot.runs.find(run => run.question && !asked.has(run.question.id));
  if (!run || dialog.onclose) return;
  asked.add(asking = run.question.id);
  const agreed = await ask(run.question.text, 'Yes');
  asking = undefined;
  if (agreed) attempt(request('POST', `questions/${run.question.id}`));
  else if (dialog.returnValue !== 'elsewhere') cancel(run);
}

function drawControls() {
  const services = snapshot.nodes.filter(node => node.kind === 'service'), free = !underWay('') && !isHeld('go', '');
  put(find('#controls'), { hidden: services.length === 0 });
  enable(find('#start-all'), free);
  enable(find('#restart-all'), free && services.some(node => node.active));
  enable(find('#stop-all'), !isHeld('halt', '') && services.some(node => node.active || node.state === 'waiting'));
}

find('#start-all').onclick = () => begin('go', { verb: 'start' });
find('#restart-all').onclick = async () => await ask('Restart every service?', 'Restart') && begin('go', { verb: 'restart' });
find('#stop-all').onclick = async () => await ask('Stop every service?', 'Stop') && begin('halt', { verb: 'stop' });
find('#refusal button').onclick = () => attempt(Promise.resolve());

