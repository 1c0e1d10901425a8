ruleDirs: [rules]
# The benchmark names each file, and some headers have no suffix.
languageGlobs:
  cpp: ["*"]
