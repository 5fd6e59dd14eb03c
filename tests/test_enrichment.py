import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control, fisher_exact

from ppia_fast import read_gene_sets
from ppia_fast.enrichment import GeneList, enrich_lists
from ppia_fast.errors import InputError


def genes(numbers):
    return [f"G{number}" for number in numbers]


def write_sets(path, sets):
    path.write_text(
        "".join("\t".join([name, "", *members]) + "\n" for name, members in sets.items())
    )
    return path


def run(folder, sets, selected, background, **options):
    sets = read_gene_sets(write_sets(folder / "sets.gmt", sets))
    return enrich_lists([GeneList("mine", selected, background)], sets, **options)


def fisher(hits, drawn, size, population):
    table = [[hits, drawn - hits], [size - hits, population - size - drawn + hits]]
    return fisher_exact(table, alternative="greater").pvalue


@given(seed=st.integers(0, 999), drawn=st.integers(1, 60))
def test_every_column_matches_scipy_on_python_sets(tmp_path_factory, seed, drawn):
    random = np.random.default_rng(seed)
    # Sets repeat genes, and reach outside the background.
    sets = {f"s{n}": genes(random.integers(90, size=random.integers(1, 40))) for n in range(12)}
    selected, background = genes(random.permutation(60)[:drawn]), genes(range(60))
    table = run(tmp_path_factory.mktemp("sets"), sets, selected, background).table

    inside = {name: kept for name, members in sets.items() if (kept := {*members} & {*background})}
    hits = {name: members & {*selected} for name, members in inside.items()}
    p = {name: fisher(len(hits[name]), drawn, len(inside[name]), 60) for name in inside}
    q = dict(zip(p, false_discovery_control(list(p.values())), strict=True))
    assert sorted(table["set"]) == sorted(name for name in hits if hits[name])
    assert table["p_value"].is_monotonic_increasing
    for row in table.to_dict("records"):
        count, size = len(hits[name := row["set"]]), len(inside[name])
        assert (row["count"], row["set_size"]) == (count, size)
        assert row["genes"] == ", ".join(sorted(hits[name]))
        assert [row[key] for key in ("ratio", "fold_enrichment", "p_value", "ease", "q_value")] == (
            pytest.approx(
                [
                    count / drawn,
                    count * 60 / (drawn * size),
                    p[name],
                    fisher(count - 1, drawn - 1, size, 60),
                    q[name],
                ]
            )
        )


@pytest.mark.parametrize(
    ("count", "drawn", "size", "population", "ease", "fold"),
    [(3, 40, 13, 4210, 0.00611611017, 24.2884615), (8, 182, 63, 6879, 0.00123998444, 4.79958137)],
)
def test_values_that_david_printed(tmp_path, count, drawn, size, population, ease, fold):
    sets = {"s": genes(range(drawn - count, drawn - count + size))}
    row = run(tmp_path, sets, genes(range(drawn)), genes(range(population))).table.iloc[0]
    assert [row["ease"], row["fold_enrichment"]] == pytest.approx([ease, fold])


def test_names_match_in_any_case_unless_the_file_tells_them_apart(tmp_path):
    sets = {"upper": ["C1ORF43", "2-Sep", "TAT"], "viral": ["tat"]}
    selected = ["C1orf43", "SEPT2", "TAT"]
    table = run(tmp_path, sets, selected, [*selected, "X"]).table
    assert table[["set", "count"]].to_numpy().tolist() == [["upper", 3]]


def test_other_identifiers_are_refused_until_they_are_mapped(tmp_path):
    arguments = tmp_path, {"s": ["7157", "472"]}, ["TP53"], ["TP53", "ATM", "APC"]
    with pytest.raises(InputError, match=r"'7157'.*'APC'.*--gene-map"):
        run(*arguments)
    table = run(*arguments, gene_map={"7157": "TP53", "472": "ATM"}).table
    assert table["p_value"].tolist() == pytest.approx([2 / 3])


def test_an_empty_list_gives_an_empty_table(tmp_path):
    found = run(tmp_path, {"s": ["G1"]}, [], genes(range(5)))
    assert found.table.empty
    assert "0 of 1 set" in found.summary()[0]


def test_a_file_gives_the_same_q_values_alone_or_with_another(tmp_path):
    first = write_sets(tmp_path / "a.gmt", {"s": genes(range(5)), "t": genes(range(3, 20))})
    second = write_sets(tmp_path / "b.gmt", {"s": genes(range(4, 30))})
    lists = [GeneList("mine", genes(range(5)), genes(range(50)))]
    alone, both = (enrich_lists(lists, read_gene_sets(x)).table for x in (first, [first, second]))
    assert both["source"].tolist() == ["a.gmt", "a.gmt", "b.gmt"]
    assert both.head(2).equals(alone)


def test_go_sets_find_themselves(data_folder):
    sets = read_gene_sets(data_folder / "gene_sets/enrichr.GO_Biological_Process_2021.gmt")
    (file,) = sets.files
    first = [file.genes[member] for member in file.members[: file.sizes[0]]]
    found = enrich_lists([GeneList("first", first, file.genes)], sets)
    assert found.lists["first"]["sets_tested"] == 6036
    assert found.table["set"][0] == file.sets[0]
