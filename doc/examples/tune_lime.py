"""
Tune LIME by infidelity
=======================

The best ``sigma`` follows the size of the moves that the slopes are asked to predict.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from sklearn_xai import LIME, InfidelityScorer

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
model = make_pipeline(StandardScaler(), SVR(C=100, gamma=0.3)).fit(X, y)
sigmas = [0.05, 0.1, 0.2, 0.4, 0.8, 1.6]

figure, ax = plt.subplots(layout="constrained")
for std in 0.1, 0.5:
    scorer = InfidelityScorer(perturbation_std=std, max_rows=20)
    search = GridSearchCV(LIME(model), {"sigma": sigmas}, scoring=scorer, cv=3).fit(X)
    print(f"For moves of {std} standard deviations: {search.best_params_}")
    ax.semilogx(sigmas, -search.cv_results_["mean_test_score"], "o-", label=std)
ax.set(xlabel="sigma", ylabel="normalized infidelity")
ax.legend(title="perturbation_std")
plt.show()
