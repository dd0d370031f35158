// A graph of topics, drawn as a tree so that no edges cross. A node hangs from its main parent,
// and is repeated, dashed, under any other that matters.

const NODE = { height: 26, gap: 6, run: 64, indent: 42, widths: [290, 420] };

// Nodes in reading order, each with its parent's node.
function graphNodes(entries) {
  const children = new Map(entries.map(({ id }) => [id, []]));
  for (const entry of entries) {
    entry.parents.forEach(([id, count], rank) =>
      children.get(id).push({ entry, count, isRepeat: rank > 0 }),
    );
  }
  const from = (node) => {
    const own = node.isRepeat ? [] : children.get(node.entry.id).sort((a, b) => b.count - a.count);
    return [
      node,
      ...own.flatMap((child) => from({ ...child, parent: node, depth: node.depth + 1 })),
    ];
  };
  return entries
    .filter(({ parents }) => !parents.length)
    .flatMap((entry) => from({ entry, depth: 0 }));
}

// In columns a first child is level with its parent. In an outline, for narrow screens, it is under it.
function placeNodes(nodes, room) {
  const depth = Math.max(...nodes.map((node) => node.depth));
  const width = Math.min((room - depth * NODE.run) / (depth + 1), NODE.widths[1]);
  const isOutline = width < NODE.widths[0];
  let row = -1;
  for (const [i, node] of nodes.entries()) {
    if (isOutline || i === 0 || node.parent !== nodes[i - 1]) row += 1;
    node.y = row * (NODE.height + NODE.gap);
    node.x = node.depth * (isOutline ? NODE.indent : width + NODE.run);
    node.width = isOutline ? Math.max(room - node.x, 150) : width;
    node.stem = isOutline ? `M${node.x + 5}` : `M${node.x + width}`;
    node.stem += ` ${node.y + NODE.height / 2} h${isOutline ? 0 : 14}`;
  }
}

function graphEdge({ parent, x, y, count }) {
  const middle = y + NODE.height / 2;
  return [
    s("path", { d: `${parent.stem} V${middle} H${x}`, class: "edge" }),
    s("text", { x: x - 4, y: middle - 4, class: "count" }, number(count)),
  ];
}

function graphNode({ entry, isRepeat, x, y, width }) {
  const style = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${NODE.height}px` };
  const attributes = { class: isRepeat ? "row repeat" : "row", style };
  const value = h("span", { class: "value" }, isRepeat ? "also" : counted(entry.reach, "doc"));
  return link("topics", entry.id, attributes, caption("topics", entry.id), value);
}

function drawGraph(place, { section }) {
  const [frame, nodes] = [h("div", { class: "wide" }), graphNodes(section.entries)];
  const reach = (end) => `${Math.max(...nodes.map(end))}px`;
  let room;
  const draw = () => {
    if (room === frame.clientWidth) return;
    room = frame.clientWidth;
    placeNodes(nodes, room - 1);
    const style = {
      width: reach(({ x, width }) => x + width),
      height: reach(({ y }) => y + NODE.height),
    };
    const edges = s(
      "svg",
      { style, "aria-hidden": true },
      nodes.filter(({ parent }) => parent).map(graphEdge),
    );
    show(frame, oneTabStop(h("div", { class: "graph", style }, edges, nodes.map(graphNode))));
  };
  show(place, h("div", { class: "card" }, frame));
  addEventListener("resize", draw);
  draw();
}
