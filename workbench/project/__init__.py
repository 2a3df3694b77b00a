"""`Project`, the one service layer. The command line and the pages are thin fronts on it."""

from .adapting import Adapting
from .base import LOCAL_AUTHOR
from .browsing import Browsing
from .editing import Editing
from .feedback import Feedback
from .simulating import Simulating
from .team import Team

__all__ = ["LOCAL_AUTHOR", "Project"]


class Project(Feedback, Adapting, Simulating, Editing, Browsing, Team):
    """Dialogues, and all that was suggested and decided about them.

    Threads may share one instance, and it sees what other processes write.

        with Project("support", create=True) as project:
            project.import_files("chats.csv")
            project.induce()
            project.export("labelled.jsonl")
    """
