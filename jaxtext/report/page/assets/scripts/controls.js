// An explorer's search box, slider and order. They change the address, and show what it says.

function controls(explorer) {
  const { key, entries } = explorer.section;
  const search = h("input", {
    type: "search",
    autocomplete: "off",
    placeholder: `Search ${key}`,
    "aria-label": `Search ${key}`,
    input: () => explorer.change({ search: search.value, "": null }, "search"),
  });
  const sort = h("select", {
    autocomplete: "off",
    change: () => explorer.change({ sort: sort.value }),
  });
  const value = h("b");
  const slider = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.1,
    autocomplete: "off",
    "aria-label": "Relevance",
    "aria-describedby": `${key}-relevance`,
    input: () => explorer.change({ relevance: slider.value }, "relevance"),
  });
  const ends = [h("span", {}, "distinctive"), h("span", {}, "relevance ", value), "frequent"];
  const meaning = h("p", { class: "note", id: `${key}-relevance` }, data.meanings.relevance);
  const nodes = [
    search,
    entries[0].orders && h("div", { class: "slider" }, slider, h("div", {}, ends), meaning),
    h("label", { class: "sort" }, "Sort by", sort),
  ];
  const update = ({ query, order, stop }, orders) => {
    if (search.value !== query) search.value = query;
    if (sort.length !== orders.length)
      show(
        sort,
        orders.map((name) => h("option", {}, name)),
      );
    sort.value = order;
    slider.value = stop / 10;
    show(value, (stop / 10).toFixed(1));
  };
  return { nodes, update };
}
