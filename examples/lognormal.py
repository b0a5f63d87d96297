"""Five metrics, five best predictions, on generated data: python examples/lognormal.py [PICTURE]"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import lognorm

import bestpoint as bp
from bestpoint.report.style import GREY, axes, stroke

SIGMA = 0.4
METRICS = {
    "MRE": "median weighted by y",
    "MSE": "mean",
    "MAE": "median",
    "MAPE": "median weighted by 1/y",
    "MSPE": "mean weighted by 1/y²",
}

x = np.linspace(0.001, 1, 1000)
actuals = lognorm(SIGMA, scale=x * np.exp(-(SIGMA**2) / 2))  # the mean is x, so the median lies below it

figure = Figure(figsize=(8.4, 4.8), layout="constrained")
ax = axes(figure.subplots())
ax.scatter(x, actuals.rvs(random_state=0), s=11, color=GREY, alpha=0.5, linewidths=0)
for position, (metric, statistic) in enumerate(METRICS.items()):
    best = bp.optimum(actuals, metric)
    (line,) = ax.plot(x, best, **stroke(position))
    words = f"{metric}: {best[-1]:.2f}x, the {statistic}"
    ax.annotate(words, (1, best[-1]), xytext=(14, 0), textcoords="offset points", va="center")
    ax.plot(1, best[-1], "o", color=line.get_color(), clip_on=False)
    print(words)
ax.set(xlim=(0, 1), ylim=(0, 1.5), xlabel="x", ylabel=f"y, lognormal with mean x and σ = {SIGMA}")
ax.set_title("The best prediction depends on the metric", loc="left")

picture = Path(sys.argv[1] if sys.argv[1:] else "docs/images/lognormal.png")
picture.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(picture, dpi=130)
