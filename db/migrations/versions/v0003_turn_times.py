"""When each turn was sent."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("turns", sa.Column("time", sa.Text()))
    op.add_column("turns", sa.Column("ambiguous_time", sa.Text()))
