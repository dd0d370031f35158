// The view lives in the address, as in #topics?topics=12&topics.sort=trust. Controls only change
// the address and are redrawn from it, so a link, a reload and Back cannot disagree with them.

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
      // Browsers refuse many changes of address a second, as a held key would make.
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.write(), 120);
    } else if (hash !== this.with(this.section, {})) {
      this.write();
      history.pushState("seen", "", hash);
      this.gesture = gesture;
    }
    this.show(hash);
  },

  write() {
    clearTimeout(this.timer);
    if (this.section) history.replaceState("seen", "", this.with(this.section, {}));
  },

  show(hash) {
    const [section, ...query] = hash.slice(1).split("?");
    [this.section, this.values] = [section, new URLSearchParams(query.join("?"))];
    for (const watcher of this.watchers) watcher();
  },

  // On a reload or Back the browser restores the place; only a new address needs scrolling to.
  follow() {
    clearTimeout(this.timer);
    this.gesture = null;
    this.show(location.hash);
    if (history.state == null) this.arrive();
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
