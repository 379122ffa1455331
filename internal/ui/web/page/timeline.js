// The timeline: when each node of the start-up, or of the chosen run, began and ended.

// A pause longer than this, in ms, is cut out: a service restarted an hour after
// the others would otherwise shrink every bar to nothing.
const longestPause = 2000;

// place gives each bar its offset on an axis that has the long pauses cut out.
function place(bars) {
  const breaks = [];
  const pause = Math.max(...bars.map(bar => bar.end - bar.start), 1) / 5;
  let cut = bars[0].start, reached = bars[0].start;
  for (const bar of bars) {
    if (bar.start - reached > longestPause) {
      breaks.push(reached - cut + pause / 2);
      cut += bar.start - reached - pause;
    }
    bar.offset = bar.start - cut;
    reached = Math.max(reached, bar.end);
  }
  return { breaks, length: Math.max(reached - cut, 1) };
}

function drawBar(bar, { breaks, length }, judged) {
  const share = ms => `${100 * ms / length}%`;
  const attributes = {
    class: classes('span', bar.tone, bar.critical && 'critical', judged && !bar.critical && 'slack', bar.name === view.node && 'chosen'),
    title: sentence(bar.node, bar.state, bar.detail), 'data-key': bar.node, mousedown: () => nodeNamed(bar.name) && choose(bar.name, view.run),
  };
  return html('div', attributes,
    html('span', { class: 'label' }, bar.node),
    html('div', { class: 'track' },
      breaks.map(at => html('div', { class: 'break', style: { left: share(at) } })),
      html('div', { class: 'bar', style: { left: share(bar.offset), width: share(bar.end - bar.start) } })),
    html('span', { class: 'took' }, ['done', 'running'].includes(bar.state) ? duration(bar.end - bar.start) : bar.state));
}

function drawTimeline() {
  const { title, omitted, run } = snapshot.timeline;
  if (run !== view.run) return; // the next snapshot has it
  const bars = snapshot.timeline.bars.map(bar => ({ ...bar, start: Date.parse(bar.start), end: Date.parse(bar.end) }));
  write(find('#timeline h2'), run ? 'Timeline' : 'Start-up');
  write(find('#timeline .caption'), bars.length ? title : '');
  put(find('#to-start-up'), { hidden: !run });
  redraw(find('#timeline .drawing'), [bars, run, view.node], () => {
    if (bars.length === 0) return html('p', { class: 'empty' }, run ? 'This run has no steps to show.' : 'Start a service to see where the time goes.');
    const axis = place(bars), judged = bars.some(bar => bar.critical);
    const legend = sentence(
      axis.breaks.length ? 'dashes mark a pause that is left out' : `${duration(axis.length)} in all`,
      judged && 'the critical path is in bold', omitted && `${omitted} shorter ones are left out`);
    return html('div', { class: 'chart' }, html('p', { class: 'legend' }, legend), bars.map(bar => drawBar(bar, axis, judged)));
  });
}

find('#to-start-up').onclick = () => choose(view.node);

