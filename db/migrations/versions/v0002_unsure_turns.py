"""Turns sent back for review, and whether the project's imports are masked."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "unsure_turns",
        sa.Column("place", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("place"),
    )
    op.add_column(
        "project", sa.Column("redacted", sa.Boolean(), nullable=False, server_default=sa.false())
    )
