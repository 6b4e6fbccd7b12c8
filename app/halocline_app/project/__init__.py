"""Projects: where the recordings are, the settings, the view and the user's work. Free of Qt."""

from halocline_app.project.contents import Project, TabState, Work
from halocline_app.project.storing import PROJECT_VERSION, SUFFIX, load_project, save_project

__all__ = [
    "PROJECT_VERSION",
    "SUFFIX",
    "Project",
    "TabState",
    "Work",
    "load_project",
    "save_project",
]
