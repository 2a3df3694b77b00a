"""What all visitors of one server share."""

from dataclasses import dataclass
from pathlib import Path

from ..project import Project
from .jobs import Jobs
from .login import Logins, Visitor

ASSETS = Path(__file__).parent / "assets"


@dataclass(frozen=True, slots=True)
class Site:
    project: Project
    jobs: Jobs
    logins: Logins
    scratch: Path
    """A private folder for uploads and downloads, which goes when the server stops."""
    public_url: str | None

    def scope(self, visitor: Visitor) -> str:
        """Whose outbox a browser holds. One address may serve another project tomorrow."""
        return f"{self.project.id}/{visitor.name}/"
