"""
Reasons for predictions
=======================

The three strongest reasons for a few diagnoses in the Wisconsin breast cancer data, from
a Pipeline and its whole training set.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_xai import KernelSHAP

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
y = y.map({0: "malignant", 1: "benign"})
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = make_pipeline(StandardScaler(), HistGradientBoostingClassifier())
model.fit(X_train, y_train)

result = KernelSHAP(model, target="malignant").fit(X_train).explanation(X_test[:4])

print(f"Mean {result.output_names[0]}: {result.base_values[0]:.3f}")
print("These rows:", result.predictions.round(3))
print(result.top(3).round(3).to_string(index=False))
