"""Train the stage classifiers, and keep only their numbers."""

import warnings
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.neighbors import kneighbors_graph
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import ThreadpoolController

from cropline.errors import BadInput
from cropline.methods.growth.classifier import (
    LLE_NEIGHBOURS,
    LLE_RIDGE,
    DecisionTree,
    FeatureTransform,
    Knn,
    Lle,
    Net,
    Pca,
    Scaler,
    StageClassifier,
    Svm,
    Voter,
)
from cropline.methods.growth.names import COORDINATES, ClassifierName, ReductionName
from cropline.methods.trees import from_sklearn_forest

HIDDEN_UNITS = 10
NET_ITERATIONS = 300
TREE_SPLITS = 20


def fit_features(
    rows: np.ndarray, reduction: ReductionName, reduced: int, seed: int
) -> FeatureTransform:
    """`reduced` is how many of the last columns the reduction replaces."""
    before = Scaler.fit(rows)
    if reduction == "none":
        return FeatureTransform(before)
    block = before(rows)[:, -reduced:]
    reduce = fit_lle(block, seed) if reduction == "lle" else fit_pca(block)
    return FeatureTransform(before, reduced, (reduce, Scaler.fit(reduce(block))))


def fit_pca(rows: np.ndarray) -> Pca:
    with np.errstate(invalid="ignore"):  # constant rows explain 0 of 0
        return Pca(PCA(COORDINATES, svd_solver="full").fit(rows).components_.T)


def fit_lle(rows: np.ndarray, seed: int) -> Lle:
    distinct = np.unique(rows, axis=0)
    if len(distinct) <= LLE_NEIGHBOURS:
        raise BadInput(
            f"LLE needs more than {LLE_NEIGHBOURS} rows that differ in their dimensions; found "
            f"{len(distinct)}. Add rows, or choose another 'reduction'."
        )
    model = LocallyLinearEmbedding(
        n_neighbors=LLE_NEIGHBOURS, n_components=COORDINATES, reg=LLE_RIDGE, random_state=seed
    )
    try:
        coordinates = model.fit_transform(distinct)
    except ValueError:  # the sparse solver cannot factor a matrix that is exactly singular
        coordinates = model.set_params(eigen_solver="dense").fit_transform(distinct)
    # The sign of each coordinate is arbitrary, so its largest value is made positive.
    largest = coordinates[np.abs(coordinates).argmax(axis=0), range(COORDINATES)]
    return Lle(distinct, coordinates * np.sign(largest))


def count_graph_components(lle: Lle) -> int:
    """The separate pieces of the neighbour graph. With several, LLE only tells those apart."""
    return int(connected_components(kneighbors_graph(lle.rows, LLE_NEIGHBOURS), directed=False)[0])


def train_classifier(
    name: ClassifierName,
    features: FeatureTransform,
    rows: np.ndarray,
    stages: np.ndarray,
    n_stages: int,
    seed: int,
) -> StageClassifier:
    present, labels = np.unique(stages, return_inverse=True)
    voter = _train(name, features(rows), labels, len(present), seed) if len(present) > 1 else None
    return StageClassifier(features, voter, np.isin(np.arange(n_stages), present))


def _train(
    name: ClassifierName, x: np.ndarray, labels: np.ndarray, classes: int, seed: int
) -> Voter:
    match name:
        case "net":
            return _net(x, labels, classes, seed)
        case "svm":
            return _svm(x, labels, classes)
        case "knn":
            return Knn(x, labels, classes)
        case "tree":
            tree = DecisionTreeClassifier(max_leaf_nodes=TREE_SPLITS + 1, random_state=seed)
            return DecisionTree(from_sklearn_forest(tree.fit(x, labels)))


# NumPy and SciPy each have BLAS threads, which take turns here and spin while they wait.
@ThreadpoolController().wrap(limits=1)
def _net(x: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Net:
    net = MLPClassifier(
        (HIDDEN_UNITS,), "tanh", solver="lbfgs", alpha=1, max_iter=NET_ITERATIONS, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        net.fit(x, labels)
    hidden_weights, output_weights = net.coefs_
    hidden_bias, output_bias = net.intercepts_
    if classes == 2:
        # scikit-learn then has one output: the second class's logit, where the first's is 0.
        output_weights = np.column_stack([np.zeros(HIDDEN_UNITS), output_weights])
        output_bias = np.append(0, output_bias)
    return Net(hidden_weights, hidden_bias, output_weights, output_bias)


def _svm(x: np.ndarray, labels: np.ndarray, classes: int) -> Svm:
    svm = SVC(C=1, kernel="poly", degree=3, gamma=1 / x.shape[1], coef0=1).fit(x, labels)
    vector_class, dual = labels[svm.support_], svm.dual_coef_
    weights = np.column_stack(
        [
            dual[second - 1] * (vector_class == first) + dual[first] * (vector_class == second)
            for first, second in combinations(range(classes), 2)
        ]
    )
    sign = -1 if classes == 2 else 1  # scikit-learn turns the score round for two classes
    return Svm(svm.support_vectors_, sign * weights, sign * svm.intercept_, classes)
