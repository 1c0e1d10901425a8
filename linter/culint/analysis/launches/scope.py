"""The files that may hold the other side of a finding in the files being checked."""

from culint.analysis.project import Project
from culint.analysis.unit import Unit


def files_in_scope(project: Project) -> list[Unit]:
    return project.units
