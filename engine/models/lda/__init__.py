"""Linear discriminant analysis: Gaussian classes that share one covariance."""

from engine.features.curves import CURVES
from engine.features.pairs import PAIR
from engine.models.classifier import LinearClassifier
from engine.models.covariance import gaussian_parameters
from engine.models.lda import fitting, tuning
from engine.models.options import AUTO_SHRINKAGE, ESTIMATOR
from engine.models.spec import AutomaticOption, Description, ModelSpec, Tuning
from engine.models.tuning import gaussian

LDA = ModelSpec(
    key="lda",
    name="LDA",
    colour="#E69F00",
    dash="dash",
    description=Description(
        method="takes each class to be Gaussian, with one covariance for all",
        summary="LDA is generative: it describes each class as a bell curve with its own mean, gives all of them one "
        "shared covariance, and asks which would most likely have produced a row.",
        formula=r"\log\pi_k + x^\top\Sigma^{-1}\mu_k - \tfrac12\mu_k^\top\Sigma^{-1}\mu_k",
        symbols="π is its prior, μ its mean and Σ the shared covariance",
        parameters="Priors, each class's means, and one covariance",
        assumptions=("normality", "covariances", "linearity", "collinearity"),
        view="discriminants",
    ),
    fit=fitting.fit,
    classifier=LinearClassifier,
    options=(ESTIMATOR, fitting.LDA_SHRINKAGE, AUTO_SHRINKAGE, CURVES, PAIR),
    tuning=Tuning(
        method="takes the columns, their normal scores or curves in those, shrinks the covariance toward its "
        "diagonal, and is recalibrated",
        tune=tuning.tune,
        seconds=gaussian.seconds,
        automatic=AutomaticOption(
            switch=AUTO_SHRINKAGE, option=fitting.LDA_SHRINKAGE, choose=tuning.choose_shrinkage, fallback=0.5
        ),
    ),
    complexity=2,
    leave_one_out=fitting.leave_one_out,
    count_parameters=lambda training, fitted: (
        (len(training.present) - 1) * (1 + training.dimensions) + gaussian_parameters(training)
    ),
    covariances=fitting.shared_covariances,
)
