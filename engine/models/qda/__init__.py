"""Quadratic discriminant analysis: Gaussian classes, each with its own covariance."""

from engine.models.classifier import QuadraticClassifier
from engine.models.covariance import gaussian_parameters
from engine.models.options import AUTO_SHRINKAGE, ESTIMATOR
from engine.models.qda import fitting, tuning
from engine.models.spec import AutomaticOption, Description, ModelSpec, Tuning

QDA = ModelSpec(
    key="qda",
    name="QDA",
    colour="#009E73",
    dash="dot",
    description=Description(
        method="takes each class to be Gaussian, with a covariance of its own",
        summary="QDA is generative: it describes each class as a bell curve with its own mean and its own covariance, "
        "and asks which would most likely have produced a row.",
        formula=r"\log\pi_k - \tfrac12\log\det\Sigma_k - \tfrac12(x-\mu_k)^\top\Sigma_k^{-1}(x-\mu_k)",
        symbols="π is its prior, μ its mean and Σ its covariance",
        parameters="Priors, and each class's means and covariance",
        assumptions=("normality", "collinearity"),
        view="covariances",
    ),
    fit=fitting.fit,
    classifier=QuadraticClassifier,
    options=(ESTIMATOR, fitting.QDA_SHRINKAGE, AUTO_SHRINKAGE),
    tuning=Tuning(
        method="takes the columns, their normal scores or curves in those, blends each class's covariance with the "
        "shared one and its diagonal (Friedman's regularised analysis) or, where that is clearly better, takes each "
        "class to be a mixture of up to 32 Gaussians, and is recalibrated",
        tune=tuning.tune,
        seconds=tuning.seconds,
        automatic=AutomaticOption(
            switch=AUTO_SHRINKAGE, option=fitting.QDA_SHRINKAGE, choose=tuning.choose_shrinkage, fallback=0.5
        ),
    ),
    complexity=4,
    leave_one_out=fitting.leave_one_out,
    count_parameters=lambda training, fitted: len(training.present) * (1 + gaussian_parameters(training)) - 1,
    covariances=tuning.covariance_matrices,
)
