"""
Choose a model on accuracy and infidelity
=========================================

Infidelity alone favours the flattest model. Here the most faithfully explained model is
chosen among those within one point of the best accuracy.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_xai import LIME, InfidelityScorer


def choose(results):
    accuracy = results["mean_test_accuracy"]
    good = accuracy >= accuracy.max() - 0.01
    return np.argmax(np.where(good, results["mean_test_faithful"], -np.inf))


X, y = load_breast_cancer(return_X_y=True, as_frame=True)
gammas = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
search = GridSearchCV(
    make_pipeline(StandardScaler(), SVC(C=3)),
    {"svc__gamma": gammas},
    scoring={"accuracy": "accuracy", "faithful": InfidelityScorer(LIME(), max_rows=20)},
    refit=choose,
).fit(X, y)
print(search.best_params_)

infidelity = -search.cv_results_["mean_test_faithful"]
accuracy = search.cv_results_["mean_test_accuracy"]
figure, ax = plt.subplots(layout="constrained")
ax.semilogx(infidelity, accuracy, "o-")
for gamma, *point in zip(gammas, infidelity, accuracy, strict=True):
    ax.annotate(gamma, point, xytext=(0, 6), textcoords="offset points", ha="center")
ax.set(xlabel="normalized infidelity of LIME", ylabel="accuracy", title="By gamma")
plt.show()
