"""
Slopes against contributions
============================

A slope says what a small move would do. A contribution says what the value that the row
has did already. At the top of a hill the first is zero, and the second is largest.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_xai import LIME, KernelSHAP, infidelity


def hill(X):
    return np.exp(-(X[:, 0] ** 2)) + 0.1 * X[:, 1]


X = np.random.default_rng(0).normal(size=(300, 2))
lime, shapley = LIME(hill).fit(X), KernelSHAP(hill).fit(X)

figure, ax = plt.subplots(layout="constrained")
ax.plot(X[:, 0], lime.explain(X)[:, 0], ".", label="slope (LIME)")
ax.plot(X[:, 0], shapley.explain(X)[:, 0], ".", label="contribution (KernelSHAP)")
ax.set(xlabel="x0", ylabel="attribution of x0")
ax.legend()
plt.show()

# %%
# Noise tests slopes, and masks test contributions. Each does well on its own claim.
# Slopes fail under masks, since they say nothing about distant values.

print(infidelity(lime, X))
print(infidelity(shapley, X))
print(infidelity(lime, X, perturbation="mask"))
