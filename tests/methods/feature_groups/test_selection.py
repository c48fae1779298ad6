"""From scored subsets to measures, graphs and groups."""

import io
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cropline
from cropline.errors import BadInput
from cropline.methods.feature_groups.associations import subset_weights, supported_pairs
from cropline.methods.feature_groups.comparison import winners
from cropline.methods.feature_groups.graphs import feature_graph
from cropline.methods.feature_groups.groups import highest, walk_rules
from cropline.methods.feature_groups.ranking import Ranking, retained_size, slice_size
from cropline.methods.feature_groups.rules import mine_rules
from cropline.methods.feature_groups.subsets import joined_names, members_of

TABLES = ["table", "features", "rules", "subsets", "slices", "distribution", "m1_edges"]


def select(subsets, rmse, outputs=TABLES, **inputs):
    scored = pl.DataFrame({"features": subsets, "rmse": rmse})
    return cropline.run("feature-groups", scored_subsets=scored, outputs=outputs, **inputs)


def test_the_paper_s_tables_give_its_groups(reference_data):
    weights = pl.read_csv(reference_data / "phenology/olive_table4_m1_weights.csv").sort("feature")
    rules = pl.read_csv(reference_data / "phenology/olive_table10_rules.csv")
    names = weights["feature"].to_list()
    own = dict(rules.select("antecedent", "antecedent_support").iter_rows())
    itemsets = [
        [names.index(name) for name in f"{antecedent};{consequent}".split(";")]
        for antecedent, consequent in rules.select("antecedent", "consequent").iter_rows()
    ]
    first = {names[k] for k in highest(weights["weight"].to_numpy(), 6)}
    walked, topped_up = walk_rules(itemsets, np.array([own.get(name, 0) for name in names]), 6)
    core = {"precip_cum", "max_temp", "lat", "sea_level"}
    assert first == core | {"slope", "min_temp"}
    assert {names[k] for k in walked} == core | {"dewp_temp", "REDcum"}
    assert not topped_up


def test_the_paper_s_25_subsets(reference_data):
    scored = reference_data / "phenology/olive_top25_subsets.csv"
    made = cropline.run("feature-groups", scored_subsets=scored, weights="paper", outputs=TABLES)
    summary, core = made["summary"], {"lat", "sea_level", "slope", "precip_cum", "surface_pressure"}
    assert set(summary["core"]) == core
    assert (set(summary["G1"]), set(summary["G2"])) == (core | {"GDD"}, core | {"EVI"})
    assert summary["n_retained"] == 25
    expected = dict.fromkeys(("lat", "sea_level", "slope"), 63.4164) | {
        "precip_cum": 58.9246,
        "surface_pressure": 43.3811,
        "GDD": 40.8590,
        "EVI": 39.6725,
    }
    top = made["features"].head(7)
    assert top["feature"].to_list() == list(expected)
    assert top["m1_score"].to_list() == pytest.approx(list(expected.values()), abs=1e-9)
    assert top["core_stability"][0] == 1
    assert 0.05 < top["g1_stability"][-1] < 0.95


def plain_rules(baskets, names, min_support, longest):
    n, rules = len(baskets), []

    def count(items):
        return int(baskets[:, items].all(axis=1).sum())

    for size in range(2, longest + 1):
        for whole in combinations(range(len(names)), size):
            for a in (a for k in range(1, size) for a in combinations(whole, k)):
                c, both = tuple(f for f in whole if f not in a), count(whole)
                if both / n >= min_support and n * both >= count(a) * count(c):
                    sides = (";".join(names[f] for f in side) for side in (a, c))
                    rules.append((*sides, both / n, n * both / (count(a) * count(c))))
    return sorted(rules, key=lambda rule: -rule[2])


@settings(max_examples=25)
@given(
    st.integers(1, 60),
    st.integers(0, 10**6),
    st.sampled_from([1e-5, 0.28, 1]),
    st.sampled_from([5, 1000]),
)
def test_rules_are_those_of_a_plain_count(n, seed, min_support, wanted):
    rng = np.random.default_rng(seed)
    baskets, names = rng.random((n, 6)) < rng.uniform(0.1, 1.1, 6), list("abcdef")
    table = mine_rules(baskets, wanted, min_support, 4).table(names, wanted)
    found = table.select("antecedent", "consequent", "support", "lift").rows()
    assert found == plain_rules(baskets, names, min_support, 4)[:wanted]


def test_mining_goes_lower_until_it_has_enough_rules():
    baskets, names = np.random.default_rng(0).random((200, 13)) < 0.25, list("abcdefghijklm")
    table = mine_rules(baskets, 900, 1e-5, 3).table(names, 900)
    found = table.select("antecedent", "consequent", "support", "lift").rows()
    assert found == plain_rules(baskets, names, 1e-5, 3)[:900]


def test_support_and_lift_are_exact_at_their_limits():
    baskets = np.c_[np.ones(25, bool), np.arange(25) < 7]
    rules = mine_rules(baskets, 10, 0.28, 4).table(["a", "b"], 10)
    assert rules.select("support", "lift", "leverage").rows() == [(0.28, 1, 0)] * 2
    assert supported_pairs(baskets, 0.28)[0, 1] == 0.28
    assert mine_rules(baskets, 10, 0.281, 4).table(["a", "b"], 10).is_empty()


def test_no_rules_is_a_result():
    subsets = [";".join(subset) for subset in combinations("abcd", 3)]
    made = select(subsets, [1.0, 2, 3, 4], [*TABLES, "m2_nodes", "m2_graph"])
    assert made["rules"].is_empty()
    assert made["summary"]["G2"] == ["a", "b", "c"]
    assert "The rules ran out" in made["summary"]["warnings"][0]
    assert made["summary"]["modularity"]["M2"] is None
    assert made["m2_nodes"]["degree"].to_list() == [0] * 4


def test_weights_do_not_depend_on_the_unit():
    subsets, rmse = ["a;b", " b ; c;", "a;b;c"], np.array([2.0, 4, 8])
    for unit in (1, 0.01):
        made = select(subsets, rmse * unit)
        assert made["m1_edges"].rows() == [("a", "b", 1.25), ("b", "c", 0.75), ("a", "c", 0.25)]
        assert made["features"]["m1_score"].to_list() == [2, 1.5, 1]
    assert subset_weights(np.array([0, 0, 1.0])).tolist() == [1, 1, 0]
    with pytest.raises(BadInput, match="would not be positive"):
        select(subsets, rmse / 8, weights="paper")


def test_ties_go_by_size_and_then_names():
    ranking = Ranking.of(
        list("abc"), members_of([[0, 1, 2], [1, 2], [0, 2], [2]]), np.r_[1, 1, 1, 2.0]
    )
    assert joined_names(ranking.members, ranking.names).to_list() == ["a;c", "b;c", "a;b;c", "c"]


def test_slices_round_up_and_hold_at_least_30():
    assert [retained_size(total, None) for total in (10, 100, 1000, 1001)] == [10, 30, 122, 123]
    assert [slice_size(157_135, percent) for percent in (100, 10, 1)] == [157_135, 15_714, 1572]
    assert (slice_size(500, 1), slice_size(12, 1), slice_size(700, 10)) == (30, 12, 70)


def test_max_rmse_sets_what_is_retained():
    subsets = [";".join(subset) for subset in combinations("abcdefghij", 3)]
    rmse = np.arange(1.0, 121)
    made = select(subsets, rmse, max_rmse=50)
    assert made["slices"].select("subsets", "rmse_limit").rows()[:2] == [(50, 50), (38, 38)]
    retained = made["distribution"].row(1, named=True)
    assert (retained["rmse_mean"], retained["rmse_std"]) == pytest.approx(
        (25.5, rmse[:50].std(ddof=1))
    )
    held = made["subsets"].filter("retained", "holds_core")
    assert made["summary"]["n_with_core"] == held.height > 0
    assert "the best 30 were retained" in str(select(subsets, rmse, max_rmse=5)["summary"])


def test_a_graph_of_two_cliques_and_a_loner():
    weights = np.kron(np.diag([2.0, 1, 0]), 1 - np.eye(3))[:7, :7]
    names = ["a", "b", "c", "<d>", "é&", "穂", "loner"]
    graph = feature_graph(weights, names, seed=3)
    nodes = graph.nodes
    assert nodes["degree"].to_list() == [2] * 6 + [0]
    assert nodes["weighted_degree"].to_list() == [4, 4, 4, 2, 2, 2, 0]
    assert nodes["community"].to_list() == [1, 1, 1, 2, 2, 2, 3]
    assert graph.modularity == pytest.approx(1 - (2 / 3) ** 2 - (1 / 3) ** 2)
    assert nodes["pagerank"].to_list() == pytest.approx([1 / 6.15] * 6 + [0.15 / 6.15])
    assert nodes.equals(feature_graph(weights, names, seed=3).nodes)
    read = nx.read_graphml(io.BytesIO(graph.graphml()))
    assert list(read) == names
    assert (read.number_of_edges(), read["é&"]["穂"]["weight"]) == (6, 1)
    assert read.nodes["a"]["fa2_x"] == nodes["fa2_x"][0]


def test_a_lead_that_changes_sign_between_sites_wins_nothing():
    groups, noise = [[0], [1], [0]], np.random.default_rng(0).normal(0, 0.01, (20, 3, 4))
    steady = 3 + np.array([[0, 0, 0, 0], [0.3, 0.2, 0.4, 0.3], [0, 0, 0, 0]])
    mixed = 3 + np.array([[0, 0, 0, 0], [1.5, -0.4, 0.4, -0.3], [0, 0, 0, 0]])
    assert winners(steady + noise, groups) == [0, 2]
    assert winners(mixed + noise, groups) == []


@pytest.mark.parametrize(
    ("subsets", "rmse", "message"),
    [
        (["a;b", " ; "], [1.0, 2.0], "names no feature in row 2"),
        (["a;b", "a;c"], [1.0, None], "empty or negative 'rmse' in row 2"),
        (["a,b", "a,c"], [1.0, 2.0], "Join names by ';'"),
        (["a;b", "a;c"], ["low", "high"], "must hold numbers"),
    ],
)
def test_bad_scores_are_named(subsets, rmse, message):
    with pytest.raises(BadInput, match=message):
        select(subsets, rmse)
