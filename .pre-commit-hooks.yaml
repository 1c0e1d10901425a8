# Selected by name, not by type: headers with no suffix and build files such as build.toml have no type of their own.
- id: culint
  name: culint
  description: Report the CUDA disagreements that involve a changed source, build or settings file.
  entry: culint check --force-exclude
  language: python
  files: &inputs '(?i:\.(c|cc|cpp|cxx|c\+\+|cu|cuh|cuinl|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|tpp|cmake|py|sh|bash|mk|mak|make|dockerfile|vcxproj))$|(^|/)(CMakeLists\.txt|(GNUm|[Mm])akefile|[Mm]ake(file)?\.[\w.-]+|(?i:(docker|container)file([._-][\w.-]+)?)|build\.rs|[^/]*[Pp]resets?[\w.-]*\.json|(\.github/workflows/[^/]+|\.circleci/[^/]+|action|meta|recipe|variants|conda_build_config|(\.gitlab-ci|\.travis|azure-pipelines|(docker-)?compose)[\w.-]*)\.ya?ml|(build|culint|pyproject)\.toml|compile_commands\.json|include/(.+/)?[a-z0-9_]+)$'
  require_serial: true

- id: culint-all
  name: culint (whole project)
  description: Check the whole project whenever a source, build or settings file changes.
  entry: culint check
  language: python
  files: *inputs
  pass_filenames: false
  require_serial: true
