"""The numbers printed in Robinson's thesis, and what is wrong with some of them.

Nothing here is a result: these are the values that the reproduction is compared with. They come
from an OCR text, so a slip counts as the author's only where other printed numbers depend on it.
"""

from latentia.tracking.linear_theory.closed_forms import Geometric, LinearModel, Window

# Text keeps the printed number of digits, which sets how closely a recomputation must agree.
# Pages 12 and 46-52.
DESIGN = {
    "large": {"steps": "36", "flashes": "2241", "mean_step": "0.40"},
    "small": {"steps": "50", "flashes": "3000", "mean_step": "0.15"},
    "pooled": {"steps": "86", "flashes": "5241"},
}
SCORED_STEPS = "3440"
OPTIMA_COLUMNS = ("k", "v", "ratio", "geometric_mse", "window", "window_mse")
OPTIMA = {
    "large": ("0.00251", "0.162", "0.883", "0.0190", "14.1", "0.0220"),
    "small": ("0.000465", "0.194", "0.953", "0.00931", "35.3", "0.0107"),
    "pooled": ("0.00134", "0.181", "0.915", "0.0147", "20.1", "0.0172"),
}
_VARIANCE = "p. 47 takes the variance at 0.08 as 0.085; it is 0.0736"
_FLAT = "a slip in arithmetic; the optimum is so flat that it hardly matters"
SLIPS = {
    ("large", "mean_step"): "0.40 is the root mean square step, not the mean",
    ("large", "window"): "a slip in arithmetic or OCR; the best whole window is 14 either way",
    ("small", "geometric_mse"): "a slip in arithmetic, on top of that in v",
    ("small", "v"): _VARIANCE,
    ("pooled", "v"): _VARIANCE,
    ("pooled", "ratio"): _FLAT,
    ("pooled", "geometric_mse"): "the printed value is below the minimum of equation 4.28",
}

# Table II, p. 69: D, C, RMSE, and RMSE,C for an infinite and a finite population.
TABLE_II_STEP = {"large": 0.40, "small": 0.15}
TABLE_II_LENGTH = 55  # not stated; it is the length that fits the printed errors
TABLE_II: dict[tuple[str, LinearModel], tuple[float, ...]] = {
    ("large", Geometric(0.883)): (1.1, 16.7, 0.143, 0.101, 0.087),
    ("large", Geometric(0.915)): (1.5, 23.4, 0.148, 0.086, 0.067),
    ("large", Window(14)): (1.8, 12.2, 0.155, 0.108, 0.093),
    ("large", Window(20)): (2.5, 17.5, 0.161, 0.090, 0.072),
    ("small", Geometric(0.953)): (8.4, 22.8, 0.094, 0.073, 0.042),
    ("small", Geometric(0.915)): (4.6, 12.4, 0.103, 0.094, 0.073),
    ("small", Window(35)): (11.7, 23.3, 0.100, 0.076, 0.048),
    ("small", Window(20)): (6.7, 13.3, 0.110, 0.099, 0.079),
}
TABLE_II_TOLERANCES = (0.06, 0.06, 0.0015, 0.0015, 0.002)
TABLE_II_DESCRIPTIVE = {
    "large": {"detection": 4.2, "convergence": 14.2},
    "small": {"detection": 7.2, "convergence": 21.0},
}
TABLE_II_SUBJECTS = {
    "large": {"detection": 7.5, "convergence": 15.0, "rmse": 0.170, "rmse_converged": 0.091},
    "small": {"detection": 12.5, "convergence": 17.5, "rmse": 0.112, "rmse_converged": 0.095},
}

# Sets of k1 to k4 (criterion, fraction, window, lag), from Figures 20 and 21.
DESCRIPTIVE = {"large": (0.12, 0.6, 12, 0), "small": (0.15, 0.4, 10, 0)}
NORMATIVE = {"large": (0.02, 0.1, 1, 0), "small": (0.2, 0.1, 6, 0)}
NORMATIVE_RMSE = {"large": 0.0124, "small": 0.0990}
NORMATIVE_MEANT = {"large": 0.124}

# Table I, p. 59: problem, rate, k1 to k4, subject-model MSE, model MSE, cross term and rho.
# The last cross term is illegible; each block's terms have one sum, which restores it.
TABLE_I = (
    ("large", 1, (0.05, 0.2, 8, 0), 0.0104, 0.0185, 0.0030, 0.109),
    ("large", 1, (0.12, 0.6, 12, 0), 0.0121, 0.0198, 0.0001, 0.003),
    ("small", 1, (0.05, 0.1, 6, 0), 0.0076, 0.0130, -0.0066, -0.332),
    ("small", 1, (0.05, 0.2, 12, 0), 0.0079, 0.0140, -0.0079, -0.375),
    ("small", 1, (0.08, 0.2, 10, 0), 0.0083, 0.0130, -0.0073, -0.351),
    ("small", 1, (0.12, 0.2, 8, 0), 0.0086, 0.0130, -0.0076, -0.359),
    ("small", 1, (0.15, 0.4, 10, 0), 0.0092, 0.0120, -0.0072, -0.343),
    ("large", 4, (0.05, 0.1, 8, 2), 0.0098, 0.0240, 0.0062, 0.209),
    ("large", 4, (0.05, 0.1, 12, 0), 0.0098, 0.0210, 0.0092, 0.321),
    ("large", 4, (0.10, 0.1, 8, 2), 0.0106, 0.0240, 0.0054, 0.170),
    ("large", 4, (0.15, 0.1, 8, 2), 0.0117, 0.0280, 0.0003, 0.008),
    ("large", 4, (0.15, 0.3, 12, 2), 0.0121, 0.0300, -0.0021, 0.060),
    ("small", 4, (0.05, 0.1, 16, 2), 0.0102, 0.0140, -0.0102, -0.426),
    ("small", 4, (0.05, 0.1, 24, 0), 0.0102, 0.0160, -0.0122, -0.480),
    ("small", 4, (0.10, 0.1, 16, 1), 0.0102, 0.0140, -0.0102, -0.426),
    ("small", 4, (0.10, 0.3, 24, 0), 0.0106, 0.0140, -0.0106, -0.418),
    ("small", 4, (0.10, 0.5, 24, 1), 0.0106, 0.0150, -0.0116, -0.460),
)

# Place, printed, should be, why.
ERRATA = (
    ("p. 12", "length 78", "68", "It is 4 × 17, as Appendix B has it."),
    ("pp. 12, 65", "mean large step 0.40", "0.356", "0.40 is the root mean square step."),
    ("p. 38", "step 0,532", "0.32", "OCR: no such step exists."),
    ("p. 47", "variance 0.085", "0.0736", "0.08 × 0.92. The printed v follows from the slip."),
    ("p. 48", "r 0.953, 0.915", "0.952, 0.917", "Equation 4.31. Table II uses the printed r."),
    ("p. 48", "MSE 0.00931, 0.0147", "0.00926, 0.0149", "Equations 4.27 and 4.28."),
    ("pp. 51-52", "N 14.1; MSE 0.0172", "13.9; 0.0173", "Equations 4.49 and 4.46."),
    ("p. 56", "six values of k1", "seven", "Pages 59 and 60 use seven between them."),
    ("p. 59", "rho 0.209, 0.060, −0.418", "0.202, −0.055, −0.435", "Equation 4.61."),
    ("p. 60", "k2 = 0.02", "k1 = 0.02", "The sentence describes the criterion."),
    ("p. 60", "RMSE 0.0124", "0.124", "A decimal slip: no observer comes near 0.0124."),
    (
        "p. 61",
        "small-step normative set worse than both linear models",
        "true, but not by the printed figures",
        "Its 0.0990 is on shuffled flashes; the window's 0.103 is on independent ones.",
    ),
    ("p. 69", "RMSE 94", "0.094", "OCR."),
    (
        "Appendix D",
        "LR5 part 3, LC2 part O, SC53",
        "LR3, part 3, SC3",
        "OCR: the parts must add up.",
    ),
    ("Appendix G", "a large-step problem in session 12", "unknown", "Appendix D lists none there."),
)
