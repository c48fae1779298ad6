"""What the headings and codes in the tables of `trait-structure` mean."""

from cropline.processes.common.terms.traits import TRAIT_TERMS
from cropline.reports.content import Term

TERMS = {
    "trait": Term("Trait", "The column that the row describes."),
    "number": Term("Number", "The trait's number, by which clusters are named as they join."),
    "cluster": Term(
        "Cluster",
        "The trait's group under the chosen linkage; traits of one cluster measure much the same.",
    ),
    "cluster_nearest": Term(
        "Cluster, nearest",
        "The trait's group when clusters are joined by their two most alike traits.",
    ),
    "cluster_furthest": Term(
        "Cluster, furthest",
        "The trait's group when clusters are joined by their two least alike traits.",
    ),
    "cluster_between": Term(
        "Cluster, between",
        "The trait's group when clusters are joined by the mean distance between them.",
    ),
    "cluster_within": Term(
        "Cluster, within",
        "The trait's group when clusters are joined by the mean distance within the joined "
        "cluster.",
    ),
    "cluster_centroid": Term(
        "Cluster, centroid",
        "The trait's group when clusters are joined by the distance between their centres.",
    ),
    "cluster_median": Term(
        "Cluster, median", "The same by centres, with both halves of a cluster counting equally."
    ),
    "cluster_ward": Term(
        "Cluster, Ward", "The trait's group when each merge adds the least spread within clusters."
    ),
    "redundant": Term(
        "Redundant",
        "Whether the trait is an exact combination of earlier ones, so that it can be left out.",
    ),
    "communality": Term(
        "Share explained",
        "The share of the trait's variation that the factors explain, from 0 to 1 (its "
        "communality).",
    ),
    "uniqueness": Term(
        "Share of its own",
        "The share of the trait's variation that the factors leave; high means that it adds "
        "something of its own.",
    ),
    "msa": Term(
        "Suitability (MSA)",
        "How well the trait suits a factor analysis, from 0 to 1; under 0.5 is poor.",
    ),
    "rank": Term(
        "Rank",
        "The trait's place by the size of its effect, within the treatment; 1 shows it best.",
    ),
    "treatment": Term(
        "Treatment",
        "The treatment that is compared with the control; in the table of traits, the one with the "
        "largest effect.",
    ),
    "effect_size": Term(
        "Effect size",
        "Treatment less control, in standard deviations between replicates (Hedges' g); beyond 0.8 "
        "either way is large.",
    ),
    "lower": Term("Lower limit", "The lower end of the effect size's 95% interval."),
    "upper": Term("Upper limit", "The upper end of the effect size's 95% interval."),
    "p_value": Term(
        "p-value",
        "The chance of so large a difference if the treatment did nothing, for this trait alone.",
    ),
    "p_adjusted": Term(
        "Corrected p-value",
        "The p-value once the number of tests is allowed for; under 0.05 is taken as a real "
        "difference.",
    ),
    "control_mean": Term(
        "Mean of the control", "The trait's mean over the control's replicates, in its own unit."
    ),
    "treatment_mean": Term(
        "Mean of the treatment",
        "The trait's mean over the treatment's replicates, in its own unit.",
    ),
    "difference": Term(
        "Difference", "The treatment's mean less the control's, in the trait's unit."
    ),
    "difference_lower": Term(
        "Difference, lower limit", "The lower end of the difference's 95% interval."
    ),
    "difference_upper": Term(
        "Difference, upper limit", "The upper end of the difference's 95% interval."
    ),
    "n_control": Term("Control replicates", "The number of plants or plots in the control."),
    "n_treatment": Term("Treatment replicates", "The number of plants or plots in the treatment."),
    "band": Term("Band", "The class of correlation: negative, low, medium or high."),
    "range": Term(
        "Range",
        "The correlations (r) that the band holds; 1 means that two traits rise exactly together.",
    ),
    "pairs": Term("Pairs", "The number of pairs of traits in the band."),
    "traits": Term("Traits", "The traits that occur in those pairs."),
    "linkage": Term("Linkage", "The way in which the distance between two clusters is measured."),
    "stage": Term("Step", "The number of the merge, from 1."),
    "cluster_1": Term(
        "First cluster", "One of the two clusters that join, by the number of its first trait."
    ),
    "cluster_2": Term(
        "Second cluster", "The other cluster that joins, by the number of its first trait."
    ),
    "coefficient": Term(
        "Distance",
        "How unlike the two clusters are when they join; a jump from one step to the next marks "
        "distinct groups.",
    ),
    "formed_1": Term(
        "First formed at", "The step that made the first cluster; 0 is a single trait."
    ),
    "formed_2": Term(
        "Second formed at", "The step that made the second cluster; 0 is a single trait."
    ),
    "next_stage": Term(
        "Next step", "The step at which the new cluster joins another; 0 at the end."
    ),
    "trait_1": Term("First trait", "The trait that names the first cluster."),
    "trait_2": Term("Second trait", "The trait that names the second cluster."),
    **TRAIT_TERMS,
    "factor_*": Term(
        "Loading on a factor",
        "How strongly the trait goes with this shared pattern, from about -1 to 1; near 0 is not "
        "at all.",
    ),
}
