"""The graph in Mermaid, for a terminal or the dashboard."""

import re
from collections import Counter
from urllib.parse import quote

from budwood.base.markdown import count, fenced, paragraphs
from budwood.features.curate.graph import Graph, Node

MOST_NODES, _MOST_EDGES = 60, 150
"""GitHub refuses a diagram that is much larger, and nobody could read one."""
_LABEL_CHARACTERS = 40


def source_link(node: Node, base: str) -> str:
    """`base` is the address of the repository's root, and ends in a slash."""
    return base + quote(node.path) + (f"?plain=1#L{node.line}" if node.kind == "memory" else "")


def mermaid(graph: Graph, base: str = "") -> str:
    """Skills are boxes and memory entries are rounded. A dotted line stands for shared words."""
    names = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    lines = [
        f'{names[n.id]}["{_label(n)}"]' if n.kind == "skill" else f'{names[n.id]}(["{_label(n)}"])' for n in graph.nodes
    ]
    lines += [f"{names[e.source]} {'---' if e.kind == 'related' else '-.-'} {names[e.target]}" for e in graph.edges]
    lines += [f'click {names[node.id]} href "{source_link(node, base)}"' for node in graph.nodes]
    return "\n  ".join(["graph LR", *lines])


def graph_section(graph: Graph, base: str) -> str:
    """Give the best connected part, with the commands that change it. It is empty if nothing is linked."""
    if not graph.edges:
        return ""
    degrees = Counter(end for edge in graph.edges for end in (edge.source, edge.target))
    shown = {node.id for node in sorted(graph.nodes, key=lambda node: -degrees[node.id])[:MOST_NODES]}
    edges = [edge for edge in graph.edges if {edge.source, edge.target} <= shown][:_MOST_EDGES]
    part = Graph(nodes=tuple(node for node in graph.nodes if node.id in shown), edges=tuple(edges))
    rest = (
        f"These are the {MOST_NODES} best connected of {count(len(graph.nodes), 'node')}. "
        if len(shown) < len(graph.nodes)
        else ""
    )
    return paragraphs(
        fenced(mermaid(part, base), "mermaid", limit=40_000),
        f"{rest}Boxes are skills, and rounded nodes are memory entries; each links to its source. To change one, "
        "comment `/learn --update NAME`, `/skills archive NAME` or `/dream`. For a page to explore, run "
        "`budwood graph --html FILE`.",
    )


def _label(node: Node) -> str:
    """Whatever Mermaid, Markdown or HTML could act on is written as an entity."""
    text = node.label if len(node.label) <= _LABEL_CHARACTERS else f"{node.label[: _LABEL_CHARACTERS - 1]}…"
    return re.sub(r"[^\w .,…-]|_", lambda mark: f"#{ord(mark[0])};", text) or " "
