"""What the headings and the coded cells of the tables mean."""

from cropline.reports.content import Term

TERMS = {
    "input_row": Term("Input row", "The sample's row in your table, counting from 1."),
    "x": Term("Map x", "The place across the map, from -1 to 1; only nearness has a meaning."),
    "y": Term("Map y", "The place up the map, from -1 to 1; only nearness has a meaning."),
    "cluster": Term("Cluster", "The number of a group of samples that is analysed on its own."),
    "pc1": Term(
        "Component 1",
        "A sample's score, or a feature's weight, on the first principal component.",
    ),
    "pc2": Term(
        "Component 2",
        "A sample's score, or a feature's weight, on the second principal component.",
    ),
    "label": Term("Label", "The cluster's name in your own column of clusters."),
    "n": Term("Samples", "How many samples the row's figures rest on."),
    "target_mean": Term("Mean of the target", "The cluster's mean, in the target's own unit."),
    "most_relevant": Term(
        "Most relevant features", "The three features with the highest relevance in the cluster."
    ),
    "fit": Term(
        "Fit", "How well the arrows describe this cluster: 1 is perfect, and under 0.3 is poor."
    ),
    "explained_1": Term(
        "Share of component 1",
        "The share of the cluster's variance that its first component holds, from 0 to 1.",
    ),
    "explained_2": Term(
        "Share of component 2",
        "The share of the cluster's variance that its second component holds, from 0 to 1.",
    ),
    **{
        f"m{component}{column}": Term(
            f"Component {component} to {axis}",
            f"How far one unit of the cluster's component {component} moves a point along the "
            f"map's {axis}; it is needed only to redraw the arrows.",
        )
        for component in (1, 2)
        for column, axis in enumerate("xy", 1)
    },
    "subset": Term("Rows analysed", "Either all the samples, or the cluster with this number."),
    "dx": Term("Arrow x", "How far the feature's arrow reaches to the right."),
    "dy": Term("Arrow y", "How far the feature's arrow reaches upwards."),
    "relevance": Term(
        "Relevance",
        "How strongly the feature varies with the two components; it ignores the target.",
    ),
    "scaled": Term(
        "From 0 to 1", "The same value, rescaled so that the least feature is 0 and the greatest 1."
    ),
    "feature_a": Term("First feature", "One of the two features that are compared."),
    "feature_b": Term("Second feature", "The other of the two features that are compared."),
    "pearson": Term(
        "Pearson's r", "The correlation, from -1 to 1, where 0 is no straight-line relation."
    ),
    "biplot": Term(
        "Agreement of arrows",
        "The cosine between two arrows: 1 if they point the same way, and -1 if opposite ways.",
    ),
    "linear": Term("Linear model", "A least-squares regression on all the features."),
    "forest": Term("Random forest", "The mean of many decision trees, which can follow curves."),
    "r2_mean": Term(
        "R²",
        "The share of the target's variance that is predicted in held-out rows (1 is perfect), "
        "averaged over the folds, which are shuffled unless the row says otherwise.",
    ),
    "r2_std": Term("Spread of R²", "The standard deviation of that R² between the folds."),
    "setting": Term("Best setting", "The model's setting that scored best on shuffled folds."),
    "grouped_r2_mean": Term(
        "R², grouped",
        "The mean R² when whole plots, dates or other repeated units are held out, which is the "
        "one to trust.",
    ),
    "grouped_r2_std": Term(
        "Spread of R², grouped", "The standard deviation of R² between the grouped folds."
    ),
    "grouped_setting": Term(
        "Best setting, grouped", "The model's setting that scored best on grouped folds."
    ),
    "rmse": Term(
        "Typical error",
        "The root mean square error on held-out rows, in the target's unit; lower is better.",
    ),
    "plain_mean_rmse": Term(
        "Error of the plain mean",
        "The same error when every row is predicted by the mean of the training rows.",
    ),
    "beats_mean": Term(
        "Beats the mean", "Whether the model's error is clearly below that of the plain mean."
    ),
    "folds": Term(
        "Folds", "Whether rows were held out at random (shuffled) or in whole units (grouped)."
    ),
    "intercept": Term("Intercept", "Whether the linear model has a constant term."),
    "trees": Term("Trees", "How many trees the forest has."),
    "max_depth": Term("Greatest depth", "The most splits that a tree may make from root to leaf."),
    **{
        f"r2_fold_{number}": Term(f"R² of fold {number}", f"R² on the rows of fold {number} alone.")
        for number in range(1, 6)
    },
    "importance": Term(
        "Importance", "How much the regression relies on the feature; higher is more."
    ),
    "reliable": Term(
        "Reliable",
        "False where features are combinations of one another, so that a linear model's "
        "importances are arbitrary.",
    ),
    "missing_target": Term("No target", "The row has no value of the target."),
    "missing_feature": Term("Empty feature", "The row has no value in one or more features."),
}
