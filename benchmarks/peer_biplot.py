"""The table analyses as one would write them with the usual libraries. None draws figures."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GroupKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from statsmodels.api import OLS, MixedLM, add_constant
from statsmodels.multivariate.factor import Factor

GRID_TREES = 5 * (5 + 10 + 50 + 200)  # that five folds of the paper's grid grow at each depth


def grid_forests(path, features, target, cluster, trees):
    """`trees` of the GRID_TREES, at each depth, on all rows and on each cluster."""
    table = pd.read_csv(path)
    subsets = [table, *(rows for _, rows in table.groupby(cluster))]
    for rows, depth in product(subsets, (5, 10, 50, 200)):
        train, test = train_test_split(rows, test_size=0.2, random_state=0)
        forest = RandomForestRegressor(trees, max_depth=depth).fit(train[features], train[target])
        forest.score(test[features], test[target])


def structure_from_file(path, traits):
    table = pd.read_csv(path)
    r = np.corrcoef(table[traits].T)
    p_values = 2 * stats.beta(*[len(table) / 2 - 1] * 2, loc=-1, scale=2).sf(abs(r))
    factors = Factor(corr=r, n_factor=int((np.linalg.eigvalsh(r) > 1).sum())).fit()
    factors.rotate("varimax")
    distances = pdist(scale(table[traits]).T)
    methods = ("single", "complete", "average", "weighted", "centroid", "median", "ward")
    clusters = [fcluster(linkage(distances, method), 3, "maxclust") for method in methods]
    plants = table.groupby(["treatment", "plant"])[traits].mean()
    tests = [
        stats.ttest_ind(plants.loc[name], plants.loc["control"], equal_var=False)
        for name in plants.index.levels[0].drop("control")
    ]
    return p_values, factors.loadings, clusters, tests


def growth_fold(path, traits, dimensions):
    """One of the ten folds: every classifier on every feature set, the levels and the models."""
    table = pd.read_csv(path)
    train, test = next(GroupKFold(10).split(table, groups=table["variety"]))
    stage = pd.factorize(table["stage"])[0]
    with warnings.catch_warnings(action="ignore"):
        # As many rows as Cropline compares on.
        _classifiers(scale(table[traits]), scale(table[dimensions]), stage, train[:1800], test)
        groups = 3 * stage
        for rows in (train[stage[train] == k] for k in range(3)):
            values = scale(table[["Sandbox"]].iloc[rows])
            fits = [GaussianMixture(k, tol=1e-6, max_iter=500).fit(values) for k in (1, 2, 3)]
            groups[rows] += fits[np.argmin([fit.bic(values) for fit in fits])].predict(values)
        x = add_constant(np.log(table[["PH_V", "SA", "G_g", "f1", "PC1", "PW", "Sandbox"]]))
        x, y = x.to_numpy()[train], np.log(table["weight"].to_numpy())[train]
        return OLS(y, x).fit(), MixedLM(y, x, groups[train]).fit()


def _classifiers(traits, dimensions, stage, train, test):
    reducers = (LocallyLinearEmbedding(n_neighbors=12), PCA(2))
    reduced = [scale(each.fit(dimensions[train]).transform(dimensions)) for each in reducers]
    classifiers = (
        MLPClassifier((10,), "tanh", solver="lbfgs", alpha=1, max_iter=300),
        SVC(kernel="poly", gamma="auto", coef0=1),
        KNeighborsClassifier(10, weights="distance"),
        DecisionTreeClassifier(max_leaf_nodes=21),
    )
    for more, classifier in product(
        [traits[:, :0], *dimensions.T, dimensions, *reduced], classifiers
    ):
        x = np.c_[traits, more]
        classifier.fit(x[train], stage[train]).score(x[test], stage[test])
