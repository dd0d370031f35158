// An explorer's search box, slider and order. They change the address, and show what it says.

function controls(explorer) {
  const { key, entries } = explorer.section;
  const [prompt, meaningId] = [`Search ${key}`, `${key}-relevance`];
  const control = (tag, attributes) => h(tag, { autocomplete: "off", ...attributes });
  const search = control("input", { type: "search", placeholder: prompt, "aria-label": prompt });
  const sort = control("select", { change: () => explorer.change({ sort: sort.value }) });
  const slider = control("input", { type: "range", min: 0, max: 1, step: 0.1 });
  fill(slider, { "aria-label": "Relevance", "aria-describedby": meaningId });
  search.oninput = () => explorer.change({ search: search.value, "": null }, "search");
  slider.oninput = () => explorer.change({ relevance: slider.value }, "relevance");
  const value = h("b");
  const ends = h("div", h("span", "distinctive"), h("span", "relevance ", value), "frequent");
  const meaning = h("p.note", { id: meaningId }, data.meanings.relevance);
  const relevance = entries[0].orders && h("div.slider", slider, ends, meaning);
  const update = ({ query, order, stop }, orders) => {
    if (search.value !== query) search.value = query;
    const options = orders.map((name) => h("option", name));
    if (sort.length !== orders.length) show(sort, options);
    sort.value = order;
    slider.value = stop / 10;
    show(value, (stop / 10).toFixed(1));
  };
  return { nodes: [search, relevance, h("label.sort", "Sort by", sort)], update };
}
