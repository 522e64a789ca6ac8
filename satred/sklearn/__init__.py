"""The scikit-learn estimators."""

from satred.sklearn.classifier import RuleClassifier as RuleClassifier
from satred.sklearn.selector import ReductSelector as ReductSelector
