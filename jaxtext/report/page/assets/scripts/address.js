// The view lives in the address, as in #topics?topics=12&topics.sort=trust. Controls only change
// the address and are redrawn from it, so a link, a reload and Back cannot disagree with them.

const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

function focusables(sectionId) {
  return [...(document.getElementById(sectionId) ?? document).querySelectorAll(FOCUSABLE)];
}

// The browser cannot restore these itself, as the script draws the page anew.
function whereabouts() {
  const within = document.activeElement?.closest("section")?.id ?? "";
  const opened = [...document.querySelectorAll("[aria-expanded]")].map((node) => node.ariaExpanded);
  return {
    top: scrollY,
    within,
    focus: focusables(within).indexOf(document.activeElement),
    opened,
  };
}

function returnTo({ top, within, focus, opened }) {
  document.querySelectorAll("[aria-expanded]").forEach((node, place) => {
    if (opened[place] && node.ariaExpanded !== opened[place]) node.click();
  });
  focusables(within)[focus]?.focus({ preventScroll: true });
  scrollTo({ top, behavior: "instant" });
}

const address = {
  section: "",
  values: new URLSearchParams(),
  watchers: [],
  gesture: null,
  timer: null,

  // The address with these changes; null takes a value away.
  with(section, changes, values = new URLSearchParams(this.values)) {
    for (const [name, value] of Object.entries(changes)) {
      if (value == null || value === "") values.delete(name);
      else values.set(name, value);
    }
    return `#${section}${String(values) && "?"}${values}`;
  },

  // Changes within one gesture, such as typing a word, are one step for Back.
  go(section, changes = {}, gesture = null) {
    const hash = this.with(section, changes);
    if (gesture && gesture === this.gesture) {
      this.writeSoon(120);
    } else if (hash !== this.with(this.section, {})) {
      this.write();
      history.pushState(whereabouts(), "", hash);
      this.gesture = gesture;
    }
    this.show(hash);
  },

  // Browsers refuse many changes of address a second, as a held key would make.
  writeSoon(delay) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.write(), delay);
  },

  write() {
    clearTimeout(this.timer);
    const hash = this.section ? this.with(this.section, {}) : undefined;
    history.replaceState(whereabouts(), "", hash);
  },

  show(hash) {
    const [section, ...query] = hash.slice(1).split("?");
    [this.section, this.values] = [section, new URLSearchParams(query.join("?"))];
    for (const watcher of this.watchers) watcher();
  },

  // A reload or Back returns to where the reader was; a new address is scrolled to.
  follow() {
    clearTimeout(this.timer);
    this.gesture = null;
    this.show(location.hash);
    if (history.state == null) this.arrive();
    else returnTo(history.state);
    this.write();
  },

  arrive() {
    const section = document.getElementById(this.section);
    const details = this.values.has(this.section) && section?.querySelector(".detail h3");
    const heading = details || section?.querySelector("h2");
    heading?.focus({ preventScroll: true });
    heading?.scrollIntoView();
  },
};

// A click keeps the rest of the view. The href alone serves a new tab, or a copied link.
function follower(section, changes = {}) {
  return {
    href: address.with(section, changes, new URLSearchParams()),
    click(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      address.go(section, changes);
      address.arrive();
    },
  };
}
