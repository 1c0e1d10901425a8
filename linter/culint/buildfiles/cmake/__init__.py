"""An evaluator for CMake that runs every toolkit and every setting of the options at once."""
