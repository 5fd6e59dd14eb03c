import networkx as nx
import pandas as pd

from ppia_fast import report


def test_networkx_reads_the_genes_and_typed_attributes():
    table = pd.DataFrame(
        {"gene_1": ["<A&>", "基因", "7"], "gene_2": ["基因", "", None], "weight": [1, 0.5, 0.25]}
    )
    graph = nx.parse_graphml(report.network_graphml(table))
    assert dict(graph.nodes(data=True)) == {
        "<A&>": {"name": "<A&>", "selected_alone": False},
        "基因": {"name": "基因", "selected_alone": True, "weight": 0.5},
        "7": {"name": "7", "selected_alone": True, "weight": 0.25},
    }
    assert list(graph.edges(data="weight")) == [("<A&>", "基因", 1.0)]


def test_no_rows_give_an_empty_network():
    empty = pd.DataFrame(columns=["gene_1", "gene_2"])
    assert len(nx.parse_graphml(report.network_graphml(empty))) == 0


def test_select_exports_its_whole_panel(runs):
    result, folder = runs["select"]
    graph = nx.read_graphml(folder / "network.graphml")
    members = [*graph.nodes.values(), *graph.edges.values()]
    weights = {each["biomarker"]: each["weight"] for each in members if "weight" in each}
    assert set(graph) == set(result.genes)
    assert weights == result.biomarkers.set_index("biomarker")["weight"].to_dict()


def test_pairs_exports_an_edge_for_each_rule_that_says_which_gene_is_first(runs):
    result, folder = runs["pairs"]
    edges = nx.read_graphml(folder / "network.graphml", force_multigraph=True).edges.values()
    columns = ["rank", "gene_1", "state_1", "predicts"]
    exported = sorted([edge[name] for name in columns] for edge in edges)
    assert exported == result.rules[columns].to_numpy().tolist() != []
