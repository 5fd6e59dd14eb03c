from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from ppia_fast.report.figures.network_layout import place_genes

genes = st.sampled_from([f"g{number}" for number in range(30)])


@settings(max_examples=100)
@given(st.lists(st.tuples(genes, genes), min_size=1, max_size=60), st.integers(1, 9))
def test_no_gene_covers_another_and_no_edge_crosses_a_column(edges, columns):
    names = ["alone", *dict.fromkeys(gene for edge in edges for gene in edge)]
    places = place_genes(names, edges, columns)
    assert set(places) == set(names)
    assert all(min(place) >= 0 for place in places.values())
    for one, other in combinations(places.values(), 2):
        assert one.column != other.column or abs(one.row - other.row) >= 1
    assert all(abs(places[u].column - places[v].column) <= 1 for u, v in edges)


def test_a_hub_has_its_partners_on_both_sides():
    partners = list("abcdefgh")
    places = place_genes(["hub", *partners], [("hub", gene) for gene in partners], columns=7)
    assert places["hub"] == (1, 1.5)
    assert sorted(places[gene].column for gene in partners) == [0] * 4 + [2] * 4


def test_a_long_part_is_folded_to_fit_the_page():
    edges = [*(("0", leaf) for leaf in "abcdef"), *((str(n), str(n + 1)) for n in range(9))]
    places = place_genes(dict.fromkeys(gene for edge in edges for gene in edge), edges, columns=6)
    assert max(place.column for place in places.values()) == 5
