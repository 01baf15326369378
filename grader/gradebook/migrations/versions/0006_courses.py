"""Extensions, excusals and drops, and what ties an assignment and its tokens to a course."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table("ties", sa.Column("fingerprint", sa.Text, primary_key=True))
    op.create_table(
        "rulings",
        sa.Column("student", sa.Text, sa.ForeignKey("students.id"), nullable=False, index=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("made_at", sa.DateTime, nullable=False),
        sa.Column("due", sa.DateTime),
        sa.Column("is_withdrawal", sa.Boolean, nullable=False),
        sa.Column("id", sa.Integer, primary_key=True),
    )
    op.create_table(
        "earlier_tokens",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("is_staff", sa.Boolean, nullable=False),
        sa.Column("assignment", sa.Text, nullable=False),
    )
