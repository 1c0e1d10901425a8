"""Real files, compiled with nvcc under one change each, as an oracle for the rules that predict a broken build."""
