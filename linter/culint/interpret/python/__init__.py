"""Python as host code. It shares the values, state, branching and events of the interpreter for C++."""
