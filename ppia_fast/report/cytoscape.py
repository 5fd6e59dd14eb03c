"""A panel, or a list of pair rules, as a network file that Cytoscape opens."""

from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

import pandas as pd

NETWORK_FILE = "network.graphml"
_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_TYPES = {"b": "boolean", "i": "int", "u": "int", "f": "double"}


def network_graphml(biomarkers: pd.DataFrame) -> str:
    """GraphML with a node for each gene, and an edge for each row that has two.

    Args:
        biomarkers: `gene_1` and `gene_2`, which is empty for a single gene. The other columns
            become attributes of the edge, or of the single gene's node, which is `selected_alone`.
    """
    table = biomarkers.assign(gene_2=biomarkers["gene_2"].fillna(""))
    is_edge = table["gene_2"] != ""
    edges = table[is_edge].assign(interaction="pp")
    genes = pd.unique(table[["gene_1", "gene_2"]].to_numpy().ravel())
    alone = table[~is_edge].drop(columns="gene_2").set_index("gene_1")
    nodes = pd.DataFrame({"name": genes[genes != ""]})
    nodes["selected_alone"] = nodes["name"].isin(alone.index)

    root = ElementTree.Element("graphml", xmlns=_NAMESPACE)
    node_keys = _declare(root, "node", {**nodes.dtypes, **(alone.dtypes if len(alone) else {})})
    edge_keys = _declare(root, "edge", dict(edges.dtypes))
    graph = ElementTree.SubElement(root, "graph", id="biomarkers", edgedefault="undirected")
    own = dict(zip(alone.index, alone.to_dict("records"), strict=True))
    for row in nodes.to_dict("records"):
        node = ElementTree.SubElement(graph, "node", id=str(row["name"]))
        _attach(node, node_keys, row | own.get(row["name"], {}))
    for row in edges.to_dict("records"):
        ends = {"source": str(row["gene_1"]), "target": str(row["gene_2"])}
        _attach(ElementTree.SubElement(graph, "edge", ends), edge_keys, row)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"


def _declare(root: ElementTree.Element, owner: str, dtypes: Mapping[str, Any]) -> dict[str, str]:
    keys = {name: f"{owner}_{number}" for number, name in enumerate(dtypes)}
    for name, key in keys.items():
        kind = _TYPES.get(dtypes[name].kind, "string")
        declaration = {"id": key, "for": owner, "attr.name": str(name), "attr.type": kind}
        ElementTree.SubElement(root, "key", declaration)
    return keys


def _attach(element: ElementTree.Element, keys: dict[str, str], row: dict[str, Any]) -> None:
    for name, value in row.items():
        if not pd.isna(value):
            text = str(value).lower() if isinstance(value, bool) else str(value)
            ElementTree.SubElement(element, "data", key=keys[name]).text = text
