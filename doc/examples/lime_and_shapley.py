"""
LIME beside KernelSHAP
======================

The two answer different questions, so they rank features differently. Masks are the one
test that both can take.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from sklearn_xai import LIME, PDP, KernelSHAP, compare_methods

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
model = make_pipeline(StandardScaler(), SVR(C=100)).fit(X, y)
methods = {kind.__name__: kind(model).fit(X) for kind in (KernelSHAP, LIME, PDP)}

figure, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, name in zip(axes, methods, strict=False):
    methods[name].explanation(X[:1]).plot.bar(ax=ax).set_title(name)
plt.show()

print(compare_methods(model, X[:10], methods))
