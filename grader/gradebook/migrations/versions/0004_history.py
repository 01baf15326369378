"""The history of staff's actions, and the note of whom each write concerns."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table("changes", sa.Column("id", sa.Integer, primary_key=True), sa.Column("student", sa.Text))
    op.create_table(
        "actions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("made_at", sa.DateTime, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("what", sa.Text, nullable=False),
        sa.Column("students", sa.Integer, nullable=False),
    )
    op.create_table(
        "effects",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("action", sa.Integer, sa.ForeignKey("actions.id"), nullable=False, index=True),
        sa.Column("student", sa.Text, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "assignment", "before", "after", "detail")),
        sa.Column("is_fall", sa.Boolean, nullable=False),
    )
