// The lists of services, tasks and operations, with their controls.

function button(label, name, action) {
  const click = event => {
    event.stopPropagation();
    action();
  };
  return html('button', { 'aria-label': `${label} ${name}`, click }, label);
}

const underWay = name => snapshot.operations.findLast(op => op.name === name && op.state === 'running');

function serviceActions(service) {
  const control = (label, verb) => button(label, service.name, () => begin({ verb, name: service.name }));
  if (service.state === 'disabled') return [];
  if (service.state === 'waiting' && service.browser_url) return [control('Start', 'start'), control('Stop', 'stop')];
  return service.active ? [control('Restart', 'restart'), control('Stop', 'stop')] : [control('Start', 'start')];
}

function taskActions(task) {
  const op = underWay(task.name);
  if (op) return button('Cancel', task.name, () => cancel(op.id));
  if (task.interactive) return html('span', { class: 'quiet', title: `devctl run ${task.name}` }, 'needs a terminal');
  return task.state !== 'disabled' && button('Run', task.name, () => run(task));
}

// A param that is left as it was offered is not given, so its variable or default applies.
const offered = param => param.env ? '' : param.default;

async function run(task) {
  const params = task.params ?? [];
  const answers = params.length ? await ask(`Run ${task.name}`, 'Run', params) : [];
  if (!answers) return;
  choose(task.name);
  const given = params.map((param, i) => [param.name, answers[i]]).filter(([, value], i) => value !== offered(params[i]));
  begin({ verb: 'run', name: task.name, params: Object.fromEntries(given) });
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

// ask resolves to the params' values, or to null if the user backs out.
function ask(title, yes, params = []) {
  const dialog = find('#question'), fields = params.map(field);
  write(find('#question h2'), title);
  write(find('#question .primary'), yes);
  find('#question .fields').replaceChildren(...params.map((param, i) =>
    html('label', {}, param.name, fields[i], param.description && html('span', { class: 'quiet' }, param.description))));
  dialog.returnValue = '';
  dialog.showModal();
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
  const dialog = find('#question');
  if (asking && !snapshot.operations.some(op => op.question?.id === asking)) dialog.close('elsewhere');
  const op = snapshot.operations.find(op => op.question && !asked.has(op.question.id));
  if (!op || dialog.onclose) return;
  asked.add(asking = op.question.id);
  const answer = ask(op.question.text, 'Yes');
  find('#question [value=no]').focus(); // an Enter that was meant for something else is no yes
  const agreed = await answer;
  asking = undefined;
  if (agreed) attempt(request('POST', `questions/${op.question.id}`));
  else if (dialog.returnValue !== 'elsewhere') cancel(op.id);
}

function address(url) {
  return html('a', { href: url, target: '_blank', rel: 'noreferrer', click: event => event.stopPropagation() }, url.replace('http://', ''));
}

function addresses(service) {
  const link = service.browser_url;
  const others = Object.entries(service.ports ?? {}).filter(([, port]) => !link || !link.endsWith(`:${port}`));
  return [link && address(link), ...others.map(([name, port]) => html('span', {}, `${name} ${port || 'auto'}`))];
}

function figures(service) {
  const megabytes = service.memory / 2 ** 20;
  return [
    service.start && `up ${elapsed(service.start)}`,
    service.memory && `CPU ${Math.round(service.cpu)}%`,
    service.memory && (megabytes < 1000 ? `${Math.round(megabytes)} MB` : `${(megabytes / 1024).toFixed(1)} GB`),
    service.restarts && `${service.restarts} restart${service.restarts > 1 ? 's' : ''}`,
  ].filter(Boolean);
}

function nodeItem(name) {
  return html('li', { click: () => getSelection().isCollapsed && toggle(name) },
    html('div', { class: 'headline' }, html('button', { class: 'name' }, name), html('span', { class: 'state' }), html('span', { class: 'actions' })),
    ['description quiet', 'addresses details', 'figures details', 'remarks'].map(part => html('div', { class: part })));
}

function drawNodes(section, kind) {
  const nodes = snapshot.nodes.filter(node => node.kind === kind);
  section.hidden = nodes.length === 0;
  keep(section.querySelector('ul'), nodes.map(node => node.name), nodeItem).forEach((item, i) => {
    const node = nodes[i], part = name => item.querySelector(`.${name}`);
    item.className = `node ${node.tone} ${node.name === chosen ? 'chosen' : ''}`;
    part('name').ariaPressed = node.name === chosen;
    write(part('description'), node.description);
    write(part('remarks'), (node.remarks ?? []).join('\n'));
    if (kind === 'task') {
      write(part('state'), node.start && node.state !== 'skipped' ? `${node.state} · ${elapsed(node.start, node.end)}` : node.state);
      redraw(part('actions'), [underWay(node.name)?.id, node.state === 'disabled', node.interactive, node.params], () => taskActions(node));
      return;
    }
    write(part('state'), node.state === 'running' ? node.health ?? node.state : node.state);
    redraw(part('actions'), [node.active, node.state === 'disabled', node.browser_url], () => serviceActions(node));
    redraw(part('addresses'), [node.browser_url, node.ports], () => addresses(node));
    redraw(part('figures'), figures(node), () => figures(node).map(text => html('span', {}, text)));
  });
}

const listedOperations = 4;

function drawActivity() {
  const operations = snapshot.operations.toReversed().filter((op, i) => i < listedOperations || op.state === 'running');
  const create = () => html('li', {},
    html('div', { class: 'headline' }, ['title', 'state', 'actions'].map(part => html('span', { class: part }))), html('div', {}));
  find('#activity').hidden = operations.length === 0;
  keep(find('#activity ul'), operations.map(op => op.id), create).forEach((item, i) => {
    const op = operations[i], part = name => item.querySelector(`.${name}`);
    item.className = toneOf(op.state);
    write(part('title'), op.title);
    write(part('state'), `${op.state} · ${elapsed(op.start, op.end)}`);
    redraw(part('actions'), op.state, () => op.state === 'running' && button('Cancel', op.title, () => cancel(op.id)));
    item.lastChild.className = op.state === 'failed' ? 'remarks' : 'quiet';
    write(item.lastChild, op.detail);
  });
}

