# Writes cohort.csv, a made-up study, and odds_ratios.csv, its crude and adjusted odds ratios under five designs.
# Run from this folder. Made with R 4.5.3, survey 4.5 and mice 3.19.0.
suppressMessages({library(survey); library(mice)})
set.seed(1)
size <- 360
smoking <- sample(0:2, size, TRUE)
unit <- rep(1:30, length.out = size)
age <- round(60 - 5 * smoking + rnorm(size, 0, 10))
died <- rbinom(size, 1, plogis(0.07 * (age - 60) + 0.5 * smoking - 1 + rnorm(30, 0, 0.5)[unit]))
levels <- c("never", "former", "current")
rows <- data.frame(
  age, smoking = factor(levels[smoking + 1], levels), died, unit, stratum = unit %% 5, n = sample(1:9, size, TRUE),
  w = round(runif(size, 50, 150) * (3 - 2 * died)), blank_age = runif(size) < 0.15 + 0.2 * died,
  blank_smoking = runif(size) < 0.15
)
write.csv(rows, "cohort.csv", row.names = FALSE, quote = FALSE)

exact <- glm.control(1e-12, 50)
design <- svydesign(~unit, strata = ~stratum, weights = ~w, data = rows)
imputed <- mice(
  with(rows, data.frame(age = replace(age, blank_age, NA), smoking = replace(smoking, blank_smoking, NA), died)),
  m = 500, maxit = 10, printFlag = FALSE
)
figures <- function(fit, covariance = vcov(fit), df = Inf) data.frame(b = coef(fit), se = sqrt(diag(covariance)), df)
cases <- list(
  plain = function(f) figures(glm(f, binomial, rows, control = exact)),
  counts = function(f) figures(glm(f, binomial, rows[rep(1:size, rows$n), ], control = exact)),
  # t on the units less the strata. By default svyglm also takes off the coefficients.
  survey = function(f) figures(svyglm(f, design, family = quasibinomial, control = exact), df = degf(design)),
  # CR3: the jackknife over groups, with one Newton step from the whole fit for each.
  groups = function(f) {
    fit <- glm(f, binomial, rows, control = exact)
    without <- function(g) suppressWarnings(glm(f, binomial, rows[rows$unit != g, ], start = coef(fit), maxit = 1))
    figures(fit, tcrossprod(sapply(1:30, function(g) coef(without(g)) - coef(fit))) * 29 / 30, 29)
  },
  imputed = function(f) {
    pooled <- summary(pool(lapply(complete(imputed, "all"), function(table) glm(f, binomial, table))))
    with(pooled, data.frame(b = estimate, se = std.error, df, row.names = term))
  }
)

found <- NULL
for (case in names(cases)) for (kind in c("crude", "adjusted")) {
  formulas <- if (kind == "crude") c(died ~ age, died ~ smoking) else c(died ~ age + smoking)
  fits <- do.call(rbind, lapply(formulas, function(f) cases[[case]](f)[-1, ]))
  per <- c(5, 1, 1)
  found <- rbind(found, with(fits, data.frame(
    case, kind, column = c("age", "smoking", "smoking"), level = c("", levels[-1]), odds_ratio = exp(per * b),
    lower = exp(per * (b - qt(0.975, df) * se)), upper = exp(per * (b + qt(0.975, df) * se)),
    p_value = 2 * pt(-abs(b / se), df)
  )))
}
write.csv(found, "odds_ratios.csv", row.names = FALSE, quote = FALSE)
