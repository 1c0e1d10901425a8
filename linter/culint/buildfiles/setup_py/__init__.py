"""An evaluator for the plain Python that setup.py scripts are written in. It never runs them."""
