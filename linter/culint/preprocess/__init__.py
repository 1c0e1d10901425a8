"""The project as the preprocessor sees it: includes, macros, and where each line exists."""
