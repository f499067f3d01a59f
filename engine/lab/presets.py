"""Populations that each teach one thing. A link holds only its changes to a preset, so their numbers never change."""

from dataclasses import dataclass

from engine.lab.population import ClassDistribution, Population
from engine.lab.simulation import Simulation


@dataclass(frozen=True)
class Preset:
    title: str
    notice: str
    groups: tuple[
        ClassDistribution, ClassDistribution, ClassDistribution
    ]  # the third waits until three classes are asked for
    rows: int = 200
    classes: int = 2
    dimensions: int = 2
    shape: str = "gaussian"
    seed: int = 0
    extra: int = 0  # features of pure noise, for the study of more rows

    @property
    def population(self) -> Population:
        return Population(self.groups[: self.classes], self.dimensions, self.shape)

    @property
    def simulation(self) -> Simulation:
        return Simulation(self.population, self.rows, self.seed)


PRESETS = {
    "shared": Preset(
        "Shared covariance",
        "The classes have the same shape, so the true boundary is straight, just as LDA assumes.",
        (
            ClassDistribution(-0.8, correlation=0.5),
            ClassDistribution(0.8, correlation=0.5),
            ClassDistribution(0.0, 2.2, correlation=0.5),
        ),
    ),
    "unequal": Preset(
        "Unequal covariance",
        "The classes differ in spread and tilt, so the true boundary curves, and only QDA can follow it.",
        (
            ClassDistribution(-0.5, 0.0, 0.9, 0.9, 0.7),
            ClassDistribution(1.0, 0.5, 1.8, 1.6, -0.5),
            ClassDistribution(-2.5, 2.5, 1.2, 0.7),
        ),
        rows=300,
    ),
    "independent": Preset(
        "Independent features",
        "Inside each class the features are unrelated, so naive Bayes finds QDA's curve with less to estimate.",
        (ClassDistribution(-0.8, -0.5, 0.6, 1.6), ClassDistribution(0.8, 0.5, 1.6, 0.7), ClassDistribution(2.0, -2.0)),
    ),
    "correlated": Preset(
        "Strong correlation",
        "Naive Bayes ignores the correlation, so it cuts across the classes where the others cut between them.",
        (
            ClassDistribution(-0.6, -0.2, correlation=0.95),
            ClassDistribution(0.6, 0.2, correlation=0.95),
            ClassDistribution(-0.5, 0.8, correlation=0.95),
        ),
    ),
    "heavy": Preset(
        "Heavy tails",
        "A few extreme rows distort the estimated spreads, so QDA and naive Bayes bend where the truth is straight.",
        (ClassDistribution(-1.2, -0.6), ClassDistribution(1.2, 0.6), ClassDistribution(-1.0, 2.6)),
        shape="heavy",
        seed=5,  # a sample whose errors are near their averages; seed 0 is unusually tame
    ),
    "mixture": Preset(
        "A mixture that none can fit",
        "Each class is two clusters, and they alternate. That takes three boundaries, which no model here can draw.",
        (ClassDistribution(-1.0, 0.2, 0.55), ClassDistribution(1.0, -0.2, 0.55), ClassDistribution(0.0, 3.0, 0.55)),
        rows=400,
        shape="clumps",
    ),
    "separated": Preset(
        "Perfect separation",
        "Many lines split these rows perfectly, so logistic regression has no best one. New samples move its line.",
        (ClassDistribution(-4.0, -3.0), ClassDistribution(4.0, 3.0), ClassDistribution(-5.0, 6.0)),
        rows=300,
    ),
    "rare": Preset(
        "A rare class",
        "Only 3% of rows are 'B', so even the best rule for overall error misses most of them.",
        (
            ClassDistribution(-0.8, -0.5, weight=97),
            ClassDistribution(0.8, 0.5, weight=3),
            ClassDistribution(-2.0, 2.0, weight=3),
        ),
        rows=600,
    ),
    "few": Preset(
        "Few rows",
        "Every model's assumptions hold, but with 14 rows those that have more to estimate tend to make more errors.",
        (ClassDistribution(-0.9, -0.5), ClassDistribution(0.9, 0.5), ClassDistribution(-0.8, 2.0)),
        rows=14,
    ),
    "overtaking": Preset(
        "Naive Bayes first, then overtaken",
        "'More rows' adds 30 features of pure noise. With 50 or 100 rows naive Bayes then leads, since it has little "
        "to estimate. It ignores the correlation, so the others overtake it, and without the noise it is last.",
        (
            ClassDistribution(-1.5, -0.5, correlation=0.5),
            ClassDistribution(1.5, 0.5, correlation=0.5),
            ClassDistribution(0.0, 3.0, correlation=0.5),
        ),
        rows=50,
        extra=30,
    ),
    "line": Preset(
        "One dimension",
        "The best cut is where the curves cross. The shaded overlap is error that no model can avoid.",
        (ClassDistribution(-1.25), ClassDistribution(1.25), ClassDistribution(3.75)),
        rows=40,
        dimensions=1,
    ),
    "three": Preset(
        "Three classes",
        "With one covariance for all three classes, the true boundaries are straight lines that meet at a point.",
        (
            ClassDistribution(-1.4, -0.8, correlation=0.4),
            ClassDistribution(1.4, -0.4, correlation=0.4),
            ClassDistribution(0.0, 1.6, correlation=0.4),
        ),
        rows=300,
        classes=3,
    ),
}
