// The timeline: when each node of the last start-up began and ended.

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

function drawTimeline() {
  const { title } = snapshot.timeline;
  const bars = snapshot.timeline.bars
    .map(bar => ({ ...bar, start: Date.parse(bar.start), end: Date.parse(bar.state === 'running' ? snapshot.time : bar.end) }))
    .sort((a, b) => a.start - b.start);
  write(find('#timeline h2 span'), title || (bars.length ? 'from launch to ready' : ''));
  redraw(find('#timeline .drawing'), bars, () => {
    if (bars.length === 0) return html('p', { class: 'empty' }, 'Start something to see where the time goes.');
    const { breaks, length } = place(bars);
    const share = ms => `${100 * ms / length}%`;
    const judged = bars.some(bar => bar.critical);
    const row = bar => [
      html('span', { class: `label ${bar.critical ? 'critical' : ''}`, title: bar.node }, bar.node),
      html('div', { class: 'track', title: [bar.state, bar.detail].filter(Boolean).join(': ') },
        breaks.map(at => html('div', { class: 'break', style: { left: share(at) } })),
        html('div', {
          class: `bar ${bar.state === 'skipped' ? 'idle' : toneOf(bar.state)} ${judged && !bar.critical ? 'slack' : ''}`,
          style: { left: share(bar.offset), width: share(bar.end - bar.start) },
        })),
      html('span', { class: 'took' }, ['done', 'running'].includes(bar.state) ? duration(bar.end - bar.start) : bar.state),
    ];
    const legend = breaks.length ? 'Dashes mark a pause that is left out.' : `${duration(length)} in all${judged ? '; the critical path is in bold' : ''}.`;
    return html('div', { class: 'chart' }, bars.flatMap(row), html('p', { class: 'legend' }, legend));
  });
}

