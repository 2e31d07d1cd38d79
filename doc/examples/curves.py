"""
Partial dependence and ALE
==========================

Curves of a kernel model of how diabetes progresses.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from sklearn_xai import ALE, PDP

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
model = make_pipeline(StandardScaler(), SVR(C=100)).fit(X, y)
pdp, ale = (kind(model, categorical_features=["sex"]).fit(X) for kind in (PDP, ALE))

# %%
# Total cholesterol (``s1``) is strongly correlated with LDL (``s2``). Partial dependence
# gives every patient every value, whereas ALE moves each only a little.

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
pdp.curve("s1").plot(ax=left)
ale.curve("s1").plot(ax=right)
plt.show()

# %%
# The pairs that interact most, and the surface of one.

pairs = pdp.interactions(max_features=4, max_rows=100)
print(pairs.round(3))
pdp.curve(["bmi", "bp"]).plot()
plt.show()
