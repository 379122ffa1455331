// A program's colours. It chose them for some terminal, so each is moved just as far as
// it takes to be legible on this page, in either theme.

// paper and ink are --panel and --text of style.css.
const themes = {
  light: {
    paper: '#ffffff', ink: '#1b2028',
    sixteen: '#1b2028 #c4262e #16793c #8f5c00 #1f5bd0 #8b35c0 #0a7180 #b9bfc9 #5d6673 #e0414b #1c9149 #b57a00 #3f78ea #b83f9b #1190a0 #ffffff',
  },
  dark: {
    paper: '#14181f', ink: '#dde2ea',
    sixteen: '#0d1015 #ff7378 #45c574 #e8b140 #6ea5ff #cf94f7 #4cc9d9 #c3cad5 #8d97a7 #ff9a9d #74e09b #f5d06e #99c0ff #f3a0df #86e3ee #ffffff',
  },
};

// WCAG asks for 4.5. The rest allows for the tint of a line that is pointed at or chosen.
const leastContrast = 5.4;

function levelsOf(colour, theme) {
  if (colour.startsWith('#')) return [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
  const n = Number(colour);
  if (n < 16) return levelsOf(theme.sixteen.split(' ')[n]);
  const cube = digit => digit % 6 && 55 + 40 * (digit % 6);
  return n < 232 ? [36, 6, 1].map(step => cube(Math.floor((n - 16) / step))) : Array(3).fill(8 + 10 * (n - 232));
}

function luminance(levels) {
  const [r, g, b] = levels.map(level => level / 255).map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
}

function contrast(a, b) {
  const ratio = (luminance(a) + 0.05) / (luminance(b) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

const mix = (from, to, share) => from.map((level, i) => Math.round(level + (to[i] - level) * share));

// legible moves a colour toward black or white, whichever stands out more from the paper.
function legible(ink, paper) {
  const black = [0, 0, 0], white = [255, 255, 255], pole = contrast(black, paper) > contrast(white, paper) ? black : white;
  for (let share = 0; share < 1; share += 0.04) {
    if (contrast(mix(ink, pole, share), paper) >= leastContrast) return mix(ink, pole, share);
  }
  return pole;
}

function coloursIn(theme, span) {
  let ink = levelsOf(span.colour ?? theme.ink, theme), paper = levelsOf(span.background ?? theme.paper, theme);
  if (span.inverse) [ink, paper] = [paper, ink];
  return { ink: legible(span.dim ? mix(ink, paper, 0.4) : ink, paper), paper };
}

function styleOf(span) {
  const style = { fontWeight: span.bold && 'bold', fontStyle: span.italic && 'italic', textDecoration: span.underline && 'underline' };
  if (!span.colour && !span.background && !span.inverse && !span.dim) return style;
  const light = coloursIn(themes.light, span), dark = coloursIn(themes.dark, span);
  const both = part => `light-dark(rgb(${light[part]}), rgb(${dark[part]}))`;
  return { ...style, color: both('ink'), backgroundColor: (span.background || span.inverse) && both('paper') };
}

