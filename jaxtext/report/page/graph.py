"""The report's section on a graph of topics, and what the graph adds to each topic's details."""

from collections import defaultdict
from itertools import chain

import numpy as np
import pandas as pd

from jaxtext.models.core.capabilities import HasGraph
from jaxtext.report.page.headings import catalogue
from jaxtext.report.page.sections import Section, link_list, table_of
from jaxtext.report.page.values import Json, counted, percent

_MAX_LINKS, _LABEL_WORDS = 30, 6
# A stop of the slider, at 0.6.
_RELEVANCE = 6


class Nodes:
    """The nodes on the page, and the documents whose paths reach each."""

    def __init__(self, fit: HasGraph, ids: np.ndarray) -> None:
        self.fit, self.graph = fit, fit.graph.subgraph(ids.tolist())
        self.paths = fit.paths()["path"].tolist()
        self.reaching: dict[int, list[int]] = defaultdict(list)
        for doc, path in enumerate(self.paths):
            for node in path:
                self.reaching[node].append(doc)

    def end(self, doc: int, node: int) -> Json:
        last = self.paths[doc][-1]
        return {"score": "ends here" if last == node else f"ends below, at topic {last}"}

    def links(self, node: int) -> list[Json]:
        lists = []
        for title, edges in ("Parents", self.graph.pred), ("Children", self.graph.succ):
            counts = {int(other): edge["documents"] for other, edge in edges[node].items()}
            busiest = sorted(counts, key=lambda other: -counts[other])[:_MAX_LINKS]
            rows = [[other, f"{counts[other]:,}"] for other in busiest]
            lists.append(link_list(title, "topics", "documents on the edge", rows))
        return lists

    def _drawn_parents(self, node: int) -> list[tuple[int, int]]:
        """With their documents: the main parent, then the others whose edges are supported."""
        edges = self.graph.pred[node]
        ranked = sorted(edges, key=lambda p: (not edges[p]["supported"], -edges[p]["documents"]))
        drawn = ranked[:1] + [parent for parent in ranked[1:] if edges[parent]["supported"]]
        return [(int(parent), edges[parent]["documents"]) for parent in drawn]

    def _label(self, node: int, words: dict[int, list[str]]) -> str:
        """A parent's own topic has only what its children share, so take their words in turn."""
        edges = self.graph.succ[node]
        children = sorted(
            (c for c in edges if edges[c]["supported"]), key=lambda c: -edges[c]["documents"]
        )
        in_turn = chain(*zip(*(words[child] for child in children), strict=False))
        return ", ".join(list(dict.fromkeys(in_turn))[:_LABEL_WORDS]) if len(children) > 1 else ""

    def section(self, topics: Json) -> Section:
        """Also gives the topics' explorer each node's parents and documents."""
        entries, ending = topics["entries"], []
        words = {e["id"]: [e["words"][place] for place in e["orders"][_RELEVANCE]] for e in entries}
        for entry in entries:
            node, docs = entry["id"], self.reaching[entry["id"]]
            entry |= {"parents": self._drawn_parents(node), "reach": len(docs)}
            if entry["parents"] and (label := self._label(node, words)):
                entry["label"] = label
            ending.append([doc for doc in docs if self.paths[doc][-1] == node])
        topics["catalogue"] = catalogue(self.fit.corpus, entries, ending)
        topics["catalogueTitle"] = "Documents that end here"
        topics["documentsTitle"] = "Strongest documents, of those that end here or below"
        drawn = [(parent, entry["id"]) for entry in entries for parent, _ in entry["parents"]]
        rows = [{"parent": p, "child": c} | self.graph.edges[p, c] for p, c in drawn]
        edges = pd.DataFrame(rows, columns=None if rows else ["parent", "child", "documents"])
        edges = edges.filter(["parent", "child", "documents", "transition", "probability"])
        edges = edges.sort_values("documents", ascending=False, kind="stable")
        about = (
            "Each document takes a path from the root, and its words from the topics on the way. "
            "The number on an edge counts the documents that take it. A topic hangs from the "
            "parent that sends it the most, and is repeated, dashed, under its other parents. "
            "A parent is labelled with the leading words of its children."
        )
        if weak := len(self.graph.edges) - sum(len(entry["parents"]) for entry in entries):
            about += f" Left out: {counted(weak, 'edge')} that few documents take."
        if all(row.get("probability") == 1 for row in rows):
            edges = edges.drop(columns="probability", errors="ignore")
        table = table_of("edges", edges, dict.fromkeys(["transition", "probability"], percent))
        return Section("graph", about, table=table, terms=list(edges))
