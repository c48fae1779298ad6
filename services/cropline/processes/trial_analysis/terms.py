"""What the headings and codes in the tables of `trial-analysis` mean."""

from cropline.reports.content import Term

TERMS = {
    "environment": Term(
        "Environment", "The site, year or trial, each of which is fitted by itself."
    ),
    "treatment": Term("Treatment", "The treatment, each of which is fitted by itself."),
    "date": Term("Date", "The date or day of the measurement; empty for a trait that has none."),
    "trait": Term("Trait", "What was measured."),
    "genotype": Term("Genotype", "The variety or line."),
    "n": Term("Plots", "The number of plots with a value."),
    "raw_mean": Term(
        "Raw mean",
        "The plain mean of the genotype's plots, in the trait's unit, with no correction for the "
        "field.",
    ),
    "blue": Term(
        "Corrected mean (BLUE)",
        "The genotype's mean once the field's trend and blocks are taken out, in the trait's unit; "
        "use it in further analyses.",
    ),
    "blue_se": Term(
        "Error of the BLUE", "The standard error of the corrected mean; lower is more precise."
    ),
    "blup": Term(
        "Predicted mean (BLUP)",
        "The corrected mean, drawn towards the trial's mean as far as its plots are noisy; select "
        "on this.",
    ),
    "blup_se": Term(
        "Error of the genotype's effect",
        "The standard error of the genotype's own effect, from which reliability follows.",
    ),
    "blup_mean_se": Term(
        "Error of the BLUP",
        "The standard error of the predicted mean; 1.96 times this either way is its 95% interval.",
    ),
    "reliability": Term(
        "Reliability", "How far the genotype's BLUP can be trusted, from 0 (not at all) to 1."
    ),
    "rank": Term(
        "Rank",
        "1 is best: genotypes go by BLUP, by their mean over environments or by STI, and traits by "
        "how well they predict.",
    ),
    "raw_rank": Term(
        "Raw rank", "The genotype's place by its raw mean; far from its rank, the field had misled."
    ),
    "model": Term(
        "Field correction",
        "Whether a smooth trend over the field was fitted (spatial), or only the design (blocks).",
    ),
    "genotypes": Term("Genotypes", "The number of genotypes with a value."),
    "mean": Term(
        "Mean", "The mean of the trial, or of a genotype over environments, in the trait's unit."
    ),
    "heritability": Term(
        "Heritability",
        "The share of the differences between genotype means that is genetic, from 0 to 1; from "
        "about 0.6, a trait is good to select on.",
    ),
    "genotype_variance": Term(
        "Genetic variance", "How much the genotypes truly differ, in the trait's unit squared."
    ),
    "residual_variance": Term(
        "Error variance",
        "How much plots vary for no known reason, in the trait's unit squared; lower is more "
        "precise.",
    ),
    "cv": Term(
        "Error in percent (CV)",
        "The standard deviation of the plots' error, as a percentage of the mean; lower is more "
        "precise.",
    ),
    "sed": Term(
        "Error of a difference (SED)",
        "The average standard error of the difference between two corrected means, in the trait's "
        "unit.",
    ),
    "lsd": Term(
        "Least significant difference",
        "Two corrected means that are further apart than this differ at the 5% level.",
    ),
    "deviance": Term(
        "Deviance", "The model's misfit; lower is better, but only among fits of the same data."
    ),
    "outliers": Term("Outliers", "The number of plots that look wrong."),
    "flags": Term("Flags", "Why the trait was skipped or needs care; empty is good."),
    "few_genotypes": Term(
        "Too few genotypes", "Under three genotypes have a value, so the trait was skipped."
    ),
    "no_residual_variance": Term(
        "Replicates are equal", "The replicates do not differ at all, so the trait was skipped."
    ),
    "unreplicated": Term(
        "Not replicated", "No genotype has two plots, so there are only raw means."
    ),
    "no_genetic_variance": Term(
        "No genetic variance",
        "The genotypes differ no more than by chance, so heritability is 0 and all BLUPs tie.",
    ),
    "saturated": Term(
        "Saturated", "Over half of the plots share one value, so heritability misleads."
    ),
    "few_replicates": Term(
        "Few replicates", "Under 30 plots repeat a genotype, so the errors are rough."
    ),
    "variances_held": Term(
        "Variances held",
        "Too little information was left to fit the trend anew for the BLUEs, so they use the "
        "variances of the BLUPs' fit.",
    ),
    "disconnected": Term(
        "Not connected", "The replicates share no genotype, so there are no BLUEs."
    ),
    "outliers_dropped": Term(
        "Outliers left out",
        "The plots that looked wrong were left out, and the trait was fitted again.",
    ),
    "not_converged": Term(
        "Fit did not settle", "The search for the best fit did not settle in 100 steps."
    ),
    "environments": Term(
        "Environments", "The number of environments in which the genotype has a mean."
    ),
    "se": Term(
        "Standard error", "The uncertainty of the mean over environments; lower is more precise."
    ),
    "interaction_variance": Term(
        "Interaction variance",
        "How much genotypes' differences change between environments, in the trait's unit squared; "
        "0 means that they hold everywhere.",
    ),
    "control": Term(
        "Under the control",
        "The genotype's corrected mean without the stress, in the trait's unit.",
    ),
    "stress": Term(
        "Under stress", "The genotype's corrected mean with the stress, in the trait's unit."
    ),
    "TOL": Term(
        "Loss under stress (TOL)",
        "The mean under the control less that under stress, in the trait's unit; near 0 is "
        "tolerant.",
    ),
    "MP": Term(
        "Mean productivity (MP)",
        "The mean of the values under the control and under stress, in the trait's unit.",
    ),
    "GMP": Term(
        "Geometric mean (GMP)",
        "The geometric mean of the two values, which is high only if both are.",
    ),
    "YSI": Term(
        "Share kept (YSI)",
        "The value under stress as a share of the control's; 1 means that nothing is lost.",
    ),
    "STI": Term(
        "Stress tolerance index (STI)",
        "The product of the two values over the square of the control's trial mean; high does well "
        "under both.",
    ),
    "SSI": Term(
        "Stress susceptibility (SSI)",
        "The genotype's relative loss over the trial's; under 1 is more tolerant than the average.",
    ),
    "SI": Term(
        "Stress intensity (SI)",
        "The share of the trial's mean that the stress took; under 0.1, SSI is mostly noise.",
    ),
    "stress_residual": Term(
        "Beyond the expected",
        "The value under stress less what the control's value predicts, in the trait's unit.",
    ),
    "difference_se": Term(
        "Error of the loss",
        "The standard error of the loss under stress; a loss within twice this may be chance.",
    ),
    "r": Term(
        "Correlation",
        "How closely the trait follows the main trait over the genotypes, from -1 to 1; 0 is not "
        "at all.",
    ),
    "lower": Term("Lower limit", "The lower end of the correlation's 95% interval."),
    "upper": Term("Upper limit", "The upper end of the correlation's 95% interval."),
    "r2_left_out": Term(
        "Share predicted",
        "The share of the main trait's variance that the trait predicts for a genotype left out of "
        "the fit; 1 is perfect, and 0 or less is useless.",
    ),
    "p_adjusted": Term(
        "Corrected p-value",
        "The chance of so strong a correlation by luck, allowing for the number of traits; under "
        "0.05 is taken as real.",
    ),
    "plot": Term("Plot", "The plot's id."),
    "rep": Term("Replicate", "The complete replicate that holds the plot."),
    "block": Term("Block", "The plot's block within its replicate."),
    "row": Term("Row", "The plot's row in the field."),
    "column": Term("Column", "The plot's column in the field."),
    "value": Term("Measured", "The plot's value, in the trait's unit."),
    "fitted": Term(
        "Expected", "The value that the plot's genotype and place in the field lead one to expect."
    ),
    "residual": Term("Residual", "The measured value less the expected one, in the trait's unit."),
    "studentised": Term(
        "Residual in standard errors",
        "The residual over its standard error; sound plots seldom lie beyond 3 either way.",
    ),
}
