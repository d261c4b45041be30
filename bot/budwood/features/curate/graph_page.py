"""The graph as one self-contained page. Its text travels as JSON, and the script only ever sets `textContent`."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

import numpy as np

from budwood.features.curate.graph import Graph
from budwood.features.curate.graph_report import source_link

_SPACING = 60
_STEPS = 120
_MOST_PUSHING = 600
"""With more nodes, each step takes its repulsion from a sample."""


def graph_page(graph: Graph, base: str) -> str:
    nodes = [
        node.model_dump() | {"link": source_link(node, base), "x": x, "y": y}
        for node, (x, y) in zip(graph.nodes, _positions(graph), strict=True)
    ]
    data = json.dumps({"nodes": nodes, "edges": [edge.model_dump() for edge in graph.edges]}).replace("<", "\\u003c")
    page, script = (files(__package__).joinpath(f"graph_page.{kind}").read_text("utf-8") for kind in ("html", "js"))
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(page).substitute(data=data, script=script, allowed=allowed)


def _positions(graph: Graph) -> list[list[float]]:
    """Lay the nodes out by Fruchterman and Reingold's forces. The same graph always gets the same picture."""
    number, chance = len(graph.nodes), np.random.default_rng(0)
    index = {node.id: place for place, node in enumerate(graph.nodes)}
    sources, targets = (np.array([index[getattr(e, end)] for e in graph.edges], int) for end in ("source", "target"))
    points = chance.normal(size=number) + 1j * chance.normal(size=number)
    points *= number**0.5 / 2
    for reach in np.linspace(1 + number**0.5 / 8, 0.02, _STEPS if number else 0):
        others = chance.permutation(points)[:_MOST_PUSHING]
        apart = points[:, None] - others
        force = (apart / (abs(apart) ** 2 + 0.01)).sum(axis=1) * number / len(others) - 2 * points
        pull = points[targets] - points[sources]
        np.add.at(force, sources, pull * abs(pull) / 2)
        np.add.at(force, targets, -pull * abs(pull) / 2)
        points += force * np.minimum(0.2, reach / (abs(force) + 1e-9))
    return [[round(point.real * _SPACING, 1), round(point.imag * _SPACING, 1)] for point in points.tolist()]
