// The first page of `web --all`: every stack on the machine.

let stacks = null;

// mostAddresses are listed for a stack. Its own page has the rest.
const mostAddresses = 8;

const pageOf = id => `/?${new URLSearchParams({ token, ...id && { stack: id } })}`;

function toneOfStack({ tally, problem }) {
  return tally.failing || problem ? 'bad' : tally.up ? 'good' : tally.waiting ? 'idle waiting' : 'idle';
}

const stackCard = id => html('li', {},
  html('h2', {}, html('a', { class: 'name', href: pageOf(id) }), html('span', { class: 'tally' })),
  html('dl', {}, ['Branch', 'Folder', 'Memory', 'Last run', 'Addresses'].map(term =>
    [html('dt', {}, term), html('dd', { class: term.toLowerCase().replace(' ', '-') })])),
  html('p', { class: 'remarks' }));

function drawStackCard(card, stack) {
  const part = name => card.querySelector(`.${name}`), run = stack.last_run, extra = stack.addresses.length - mostAddresses;
  const label = stack.label || stack.name, parts = tallyParts(stack.tally);
  put(card, { className: `panel ${toneOfStack(stack)}` });
  redraw(part('name'), [stack.project, label], () => [stack.project || 'unnamed', ' ', html('span', { class: 'quiet' }, label)]);
  redraw(part('tally'), parts, () => parts.map(chip));
  write(part('branch'), stack.branch || '–');
  write(part('folder'), stack.root);
  write(part('memory'), stack.memory ? size(stack.memory) : '–');
  const when = run && (run.end ? ago(run.end) : elapsed(run.start));
  redraw(part('last-run'), [run, when], () => run ? [`${run.title} `, html('span', { class: `state ${run.tone}` }, run.state), ` · ${when}`] : '–');
  redraw(part('addresses'), stack.addresses, () => stack.addresses.length === 0 ? '–' : [
    stack.addresses.slice(0, mostAddresses).map(({ service, url }) => html('div', {}, html('span', {}, service), address(url))),
    extra > 0 && html('span', { class: 'quiet' }, `and ${extra} more`),
  ]);
  write(part('remarks'), stack.problem);
}

function drawStacks() {
  const order = stack => `${stack.project}\n${stack.root}\n${stack.name}`;
  const sorted = stacks.toSorted((a, b) => order(a).localeCompare(order(b)));
  keep(find('#stacks ul'), sorted.map(stack => stack.id), stackCard).forEach((card, i) => drawStackCard(card, sorted[i]));
  put(find('#stacks .empty'), { hidden: stacks.length > 0 });
}

function headingOfStacks() {
  const sum = value => stacks.reduce((total, stack) => total + value(stack), 0);
  const [running, failing, memory] = [stack => stack.tally.up > 0, stack => stack.tally.failing > 0, stack => stack.memory].map(sum);
  return {
    name: 'Stacks', facts: [memory && `${size(memory)} in all`],
    parts: [failing && ['bad', `${failing} failing`], [running ? 'good' : 'idle', `${running} of ${stacks.length} running`]].filter(Boolean),
  };
}

