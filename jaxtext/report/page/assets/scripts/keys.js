// Every list is one tab stop, within which the arrow keys move.

const FORWARDS = { ArrowDown: 1, ArrowRight: 1, PageDown: 10, End: Infinity };
const STEPS = { ...FORWARDS, ArrowUp: -1, ArrowLeft: -1, PageUp: -10, Home: -Infinity };

// The place that a key leads to among `count`, or null if the key is for something else.
function stepped(event, place, count) {
  if (!(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return null;
  event.preventDefault();
  return Math.max(0, Math.min(place + STEPS[event.key], count - 1));
}

function oneTabStop(list) {
  const items = [...list.querySelectorAll("a, button")];
  const enter = (item) => items.forEach((other) => (other.tabIndex = other === item ? 0 : -1));
  enter(items[0]);
  return fill(list, {
    focusin: ({ target }) => items.includes(target) && enter(target),
    keydown(event) {
      const shown = items.filter((item) => !item.closest("[hidden]"));
      if (!shown.includes(event.target)) return;
      shown[stepped(event, shown.indexOf(event.target), shown.length)]?.focus();
    },
  });
}
