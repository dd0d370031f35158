// Fill in the sections that this fit has, and show the view that the address asks for.

function layOut() {
  const place = (key) => document.querySelector(`#${key} .drawing`);
  const filled = data.sections.filter(({ entries }) => entries.length > 0);
  for (const section of filled) explorers.set(section.key, new Explorer(section));
  for (const [key, explorer] of explorers) show(place(key), explorer.build());
  if (place("graph")) drawGraph(place("graph"), explorers.get("topics"));
  if (place("trends")) show(place("trends"), trendCharts(explorers.get("topics")));
  if (data.compare) drawComparison(place("compare"), data.compare);
  show(place("methods"), methodsCard(data.methods));
  if (place("traces")) show(place("traces"), traceCharts(data.chains));
  for (const node of document.querySelectorAll(".table")) {
    node.append(tableActions(node.dataset.name, node.querySelector("table")));
  }
  for (const anchor of document.querySelectorAll("nav a, .skip")) {
    fill(anchor, follower(anchor.hash.slice(1)));
  }
  oneTabStop(document.querySelector("nav"));
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => address.follow());
  addEventListener("beforeunload", () => address.write());
  for (const kind of ["scroll", "focusin"]) addEventListener(kind, () => address.writeSoon(300));
  for (const kind of ["change", "focusout"]) addEventListener(kind, () => (address.gesture = null));
  address.follow();
}
