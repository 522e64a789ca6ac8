"""The accuracy of the scikit-learn estimators beside baselines, by repeated stratified cross-validation."""
