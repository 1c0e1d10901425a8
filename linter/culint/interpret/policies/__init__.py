"""What the interpreter takes code to run on: a GPU, the host, or the compiler."""
