"""Features as the nodes of a weighted graph: centralities, communities and layouts."""

from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import polars as pl

DAMPING = 0.85
LAYOUTS = {"fr": "Fruchterman-Reingold", "fa2": "ForceAtlas2"}


@dataclass(frozen=True)
class FeatureGraph:
    nodes: pl.DataFrame  # one row for each feature, isolated or not
    edges: pl.DataFrame  # each once, heaviest first
    modularity: float | None  # None without edges

    def graphml(self) -> bytes:
        graph = nx.Graph()
        graph.add_nodes_from(
            (node.pop("feature"), node) for node in self.nodes.iter_rows(named=True)
        )
        graph.add_weighted_edges_from(self.edges.iter_rows())
        lines = [
            '<?xml version="1.0" encoding="UTF-8"?>',
            *nx.generate_graphml(graph, named_key_ids=True),
        ]
        return "\n".join(lines).encode()


def feature_graph(weights: np.ndarray, names: Sequence[str], seed: int = 0) -> FeatureGraph:
    """The features as a network, with their centralities, communities and two layouts.

    Parameters
    ----------
    weights : Features x features, symmetric, and 0 where there is no edge, such as a selection's
        `m1_edges` or `m2_edges`.
    names : The name of each feature.
    seed : For the communities and the layouts.

    Returns
    -------
    A `FeatureGraph`, with tables of `nodes` and `edges`. Its `graphml()` is for Gephi or Cytoscape.
    """
    # Numbered nodes, since the order of a set of names changes from one interpreter to the next.
    graph = nx.from_numpy_array(weights / (weights.max() or 1))
    features, strength = pl.Series(names, dtype=pl.String), weights.sum(axis=1)
    communities = nx.community.louvain_communities(graph, resolution=1, seed=seed)
    community = np.empty(len(names), np.int64)
    by_strength = sorted(
        map(sorted, communities), key=lambda group: (-strength[group].sum(), group)
    )
    for number, members in enumerate(by_strength, 1):
        community[members] = number
    pagerank = nx.pagerank(graph, DAMPING, max_iter=1000, tol=1e-12)
    # At full weight, the features that matter most would be drawn on top of one another.
    springs = nx.from_numpy_array(np.sqrt(weights / (weights.max() or 1)))
    places = {
        "fr": nx.spring_layout(springs, seed=seed, method="force"),
        "fa2": nx.forceatlas2_layout(springs, seed=seed, weight="weight"),
    }
    nodes = {
        "feature": features,
        "degree": np.count_nonzero(weights, axis=1),
        "weighted_degree": strength,
        "pagerank": [pagerank[node] for node in graph],
        "community": community,
    }
    for layout, place in places.items():
        scaled = nx.rescale_layout(np.array([place[node] for node in graph], float))
        nodes[f"{layout}_x"], nodes[f"{layout}_y"] = scaled.T
    source, target = np.nonzero(np.triu(weights))
    edges = {
        "source": features.gather(source),
        "target": features.gather(target),
        "weight": weights[source, target],
    }
    return FeatureGraph(
        pl.DataFrame(nodes).sort("weighted_degree", descending=True, maintain_order=True),
        pl.DataFrame(edges).sort("weight", descending=True, maintain_order=True),
        nx.community.modularity(graph, communities) if len(source) else None,
    )
