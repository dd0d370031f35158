// A graph of topics, drawn as a tree so that no edges cross. A node hangs from its main parent,
// and is repeated, dashed, under any other that matters.

const NODE = { height: 26, gap: 6, run: 64, indent: 42, widths: [290, 420] };

// Nodes in reading order, each with its parent's node.
function graphNodes(entries) {
  const children = new Map(entries.map(({ id }) => [id, []]));
  for (const entry of entries) {
    for (const [rank, [id, count]] of entry.parents.entries()) {
      children.get(id).push({ entry, count, isRepeat: rank > 0 });
    }
  }
  const from = (node) => {
    const own = node.isRepeat ? [] : children.get(node.entry.id).sort((a, b) => b.count - a.count);
    const below = own.flatMap((child) => from({ ...child, parent: node, depth: node.depth + 1 }));
    return [node, ...below];
  };
  const roots = entries.filter(({ parents }) => !parents.length);
  return roots.flatMap((entry) => from({ entry, depth: 0 }));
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
    s("path.edge", { d: `${parent.stem} V${middle} H${x}` }),
    s("text.count", { x: x - 4, y: middle - 4 }, number(count)),
  ];
}

function graphNode({ entry, isRepeat, x, y, width }) {
  const style = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${NODE.height}px` };
  const attributes = { class: isRepeat ? "row repeat" : "row", style };
  const value = h("span.value", isRepeat ? "also" : counted(entry.reach, "doc"));
  return link("topics", entry.id, attributes, caption("topics", entry.id), value);
}

function drawGraph(place, { section }) {
  const [frame, nodes] = [h("div.wide"), graphNodes(section.entries)];
  const reach = (end) => `${Math.max(...nodes.map(end))}px`;
  let room;
  const draw = () => {
    if (room === frame.clientWidth) return;
    room = frame.clientWidth;
    placeNodes(nodes, room - 1);
    const [width, height] = [reach(({ x, width }) => x + width), reach(({ y }) => y + NODE.height)];
    const style = { width, height };
    const edges = nodes.filter(({ parent }) => parent).map(graphEdge);
    const drawing = s("svg", { style, "aria-hidden": true }, edges);
    show(frame, oneTabStop(h("div.graph", { style }, drawing, nodes.map(graphNode))));
  };
  show(place, h("div.card", frame));
  addEventListener("resize", draw);
  draw();
}
